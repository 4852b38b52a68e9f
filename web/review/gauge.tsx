import type { ComponentChildren } from "preact";
import { counted } from "../../src/base/wording.js";
import type { OtherDecisions, Prediction, WhatIfRecord } from "../../src/record/record.js";
import { Label } from "../common/content.js";
import { Failure, Waiting } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { toneOf, useModel } from "../lib/model.js";
import { idsMarked, type OpenReview } from "../lib/reviews.js";
import { linkTo } from "../lib/route.js";
import { exactPercent, number, percent, points } from "../lib/words.js";

const MOST_LISTED = 50;

interface GaugeProps {
  work: OpenReview;
  before: Prediction;
  children: ComponentChildren;
}

/** The probability after retraining with the person's marks. A figure shows only while it is the present marks'. */
export function Gauge({ work: { review }, before, children }: GaugeProps) {
  const { testRows } = useModel();
  const [remove, relabel] = [idsMarked(review.marks, "remove"), idsMarked(review.marks, "relabel")];
  const changes = remove.length + relabel.length;
  const body = { query: review.query, remove, relabel, others: testRows > 0 };
  const whatIf = useAnswer<WhatIfRecord>(changes > 0 ? { path: "whatif", body } : undefined, { delay: 30 });
  const record = whatIf.value;
  const state = changes === 0 ? "idle" : (record?.status ?? (whatIf.error ? "failed" : "waiting"));
  const needle = changes === 0 || whatIf.error ? before : (whatIf.latest?.after ?? before);
  return (
    <section class="gauge card" data-state={state} aria-label="What if">
      <div class="gauge-head">
        <div role="status">
          {state === "idle" && (
            <p>
              <strong>What if?</strong> Remove or relabel an example below, and the model is retrained on the spot.
            </p>
          )}
          {state === "waiting" && <Waiting>Retraining with your {counted(changes, "change")}…</Waiting>}
          {record && <Outcome record={record} />}
          <Failure answer={whatIf} />
        </div>
        {children}
      </div>
      <Track before={before} now={needle} />
      {testRows > 0 && (
        <div class="others">
          {record?.others ? (
            <Others others={record.others} self={"test" in review.query ? review.query.test : undefined} />
          ) : (
            state === "idle" && "You will also see which other decisions change."
          )}
        </div>
      )}
    </section>
  );
}

function Outcome({ record: { k, before, after, reason } }: { record: WhatIfRecord }) {
  const { threshold, classes } = useModel();
  const move = after.probability - before.probability;
  return (
    <p>
      <strong>
        With your {counted(k, "change")}, it {after.label === before.label ? "still says" : "flips to"}
      </strong>{" "}
      <Label name={after.label} />. The chance of “{classes[1]}” is now{" "}
      <strong>{percent(after.probability, threshold)}</strong>, {move > 0 ? "up" : "down"} {points(move)}. {reason}
    </p>
  );
}

function Track({ before, now }: { before: Prediction; now: Prediction }) {
  const model = useModel();
  const at = (probability: number) => `${100 * probability}%`;
  const [low, high] = [before.probability, now.probability].sort((a, b) => a - b);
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

function Others({ others: { changed: all, accuracy }, self }: { others: OtherDecisions; self?: string }) {
  const changed = all.filter(({ id }) => id !== self);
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
