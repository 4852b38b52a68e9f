import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import { besidesItsOwn } from "../../src/record/others.js";
import type { OtherDecisions, Prediction, WhatIfRecord } from "../../src/record/record.js";
import { Label } from "../common/content.js";
import { Failure, Waiting } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { figureName, figureShown, hasOneChance, isCostly, toneOf, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import { changesIn } from "../lib/review.js";
import { linkTo } from "../lib/route.js";
import { exactPercent, number, points } from "../lib/words.js";
import { Figures } from "./figures.js";
import { UndoButtons } from "./review-tools.js";

const MOST_LISTED = 50;

interface GaugeProps {
  work: OpenReview;
  children: ComponentChildren;
}

/** The decision after retraining with the person's marks. A figure shows only while it is the present marks'. */
export function Gauge({ work, children }: GaugeProps) {
  const {
    review,
    query,
    info: { before },
  } = work;
  const model = useModel();
  const costly = isCostly(model);
  const { remove, relabel } = changesIn(review.marks, model.classes);
  const changes = remove.length + relabel.length;
  // A costly judge is asked only for the marks at which a button was pressed.
  const marks = JSON.stringify([remove, relabel]);
  const [asked, setAsked] = useState<{ marks: string; others: boolean }>();
  const wanted = changes > 0 && (!costly || asked?.marks === marks);
  const body = {
    query,
    remove,
    relabel,
    target: review.limits.target,
    others: costly ? asked?.others : model.testRows > 0,
  };
  const whatIf = useAnswer<WhatIfRecord>(wanted ? { path: "whatif", body } : undefined, { delay: 30 });
  const record = whatIf.value;
  const unasked = changes === 0 ? "idle" : "ready";
  const state = wanted ? (record?.status ?? (whatIf.error ? "failed" : "waiting")) : unasked;
  const shown = costly ? record : wanted && !whatIf.error ? whatIf.latest : undefined;
  const Display = hasOneChance(model) ? Track : Figures;
  return (
    <section class="gauge card" data-state={state} aria-label="What if">
      <div class="gauge-head">
        <div role="status">
          {state === "idle" && (
            <p>
              <strong>What if?</strong> Remove or relabel a row below, and{" "}
              {costly ? "then retrain the model" : "the model is retrained on the spot"}.
            </p>
          )}
          {state === "ready" && (
            <p>
              <strong>You have marked {counted(changes, "change")}.</strong> Retraining may take a while.
            </p>
          )}
          {state === "waiting" && <Waiting>Retraining with your {counted(changes, "change")}…</Waiting>}
          {record && <Outcome record={record} />}
          <Failure answer={whatIf} />
        </div>
        <div class="gauge-buttons">
          {costly && (state === "ready" || state === "waiting") && (
            <button type="button" onClick={() => setAsked(wanted ? undefined : { marks, others: false })}>
              {wanted ? "Cancel" : "Retrain"}
            </button>
          )}
          {children}
        </div>
      </div>
      <Display before={before} now={shown?.after ?? before} />
      <div class="gauge-foot">
        {model.testRows > 0 && (!costly || record) && (
          <div class="others">
            {record?.others && <Others record={record} others={record.others} />}
            {record && !record.others && (
              <button type="button" class="link" onClick={() => setAsked({ marks, others: true })}>
                Which other decisions change? This may retrain.
              </button>
            )}
            {state === "idle" && "You will also see which other decisions change."}
          </div>
        )}
        <UndoButtons work={work} />
      </div>
    </section>
  );
}

function Outcome({ record: { k, before, after, reason } }: { record: WhatIfRecord }) {
  const model = useModel();
  const move = (after.probability ?? 0) - (before.probability ?? 0);
  return (
    <p>
      <strong>
        With your {counted(k, "change")}, it {after.label === before.label ? "still says" : "flips to"}
      </strong>{" "}
      <Label name={after.label} />. The {figureName(model, before)} is now <strong>{figureShown(model, after)}</strong>
      {model.gives === "probabilities" && `, ${move > 0 ? "up" : "down"} ${points(move)}`}. {reason}
    </p>
  );
}

function Track({ before, now }: { before: Prediction; now: Prediction }) {
  const model = useModel();
  const at = (probability = 0) => `${100 * probability}%`;
  const [low, high] = [before.probability ?? 0, now.probability ?? 0].sort((a, b) => a - b);
  return (
    <div aria-hidden="true">
      <div class="track" style={{ "--threshold": at(model.threshold) }}>
        <span class="travel" style={{ left: at(low), width: at(high - low) }} />
        <span class="origin" style={{ left: at(before.probability) }} />
        <span class={`needle ${toneOf(model, now.label)}`} style={{ left: at(now.probability) }} />
      </div>
      <div class="scale">
        <span class="negative">← {model.classes[0]}</span>
        <span style={{ left: at(Math.min(0.72, Math.max(0.28, model.threshold))) }}>
          flips at {exactPercent(model.threshold)}
        </span>
        <span class="positive">{model.classes[1]} →</span>
      </div>
    </div>
  );
}

function Others({ record, others }: { record: WhatIfRecord; others: OtherDecisions }) {
  const { accuracy } = others;
  const changed = besidesItsOwn(record, others);
  if (changed.length === 0) return <>No other test decision changes.</>;
  const [was, is] = [accuracy?.before, accuracy?.after].map((share = 0) => `${(100 * share).toFixed(1)}%`);
  return (
    <details>
      <summary>{counted(changed.length, "other decision")} would change</summary>
      {accuracy && <p>Accuracy on the test file {was === is ? `stays at ${is}` : `goes from ${was} to ${is}`}.</p>}
      <ul>
        {changed.slice(0, MOST_LISTED).map(({ id, text, label, after }) => (
          <li key={id}>
            <a class="preview" dir="auto" href={linkTo("test", id)}>
              {text?.slice(0, 200) || `Test case ${id}`}
            </a>
            to <Label name={after.label} />
            {label !== undefined && label !== after.label && <span class="flag">wrong</span>}
          </li>
        ))}
        {changed.length > MOST_LISTED && <li>and {number(changed.length - MOST_LISTED)} more</li>}
      </ul>
    </details>
  );
}
