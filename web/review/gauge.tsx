import type { ComponentChildren } from "preact";
import { counted } from "../../src/base/wording.js";
import { figureIn } from "../../src/record/classes.js";
import type { Prediction, WhatIfRecord } from "../../src/record/record.js";
import type { CaseInfo } from "../../src/server/protocol.js";
import { figureFor } from "../../src/telling/figures.js";
import { labelName } from "../../src/telling/labels.js";
import { on } from "../../src/telling/sentence.js";
import { tell } from "../../src/telling/tell.js";
import { firstClick } from "../common/clicks.js";
import { Failure, Sentences, Waiting } from "../common/states.js";
import { changesIn, idsMarked, marksAreSet } from "../lib/marks.js";
import { hasOneChance, isRegression, toneOf, useModel } from "../lib/model.js";
import { type OpenReview, queryOf } from "../lib/open-review.js";
import { shownQuestion, shownResult } from "../lib/search-state.js";
import { exactPercent } from "../lib/words.js";
import { Figures } from "./figures.js";
import { OtherDecisionList } from "./other-decisions.js";
import { UndoButtons } from "./review-tools.js";
import { type Retraining, useRetraining } from "./use-retraining.js";

interface GaugeProps {
  work: OpenReview;
  retraining: Retraining<unknown>;
  /** For the style, once there is an answer. */
  status?: string;
  outcome: ComponentChildren;
  others: ComponentChildren;
  buttons?: ComponentChildren;
  children?: ComponentChildren;
}

/** What retraining with the person's marks gives. It stays in view while they mark rows. */
export function Gauge({ work, retraining, status = "done", outcome, others, buttons, children }: GaugeProps) {
  const model = useModel();
  const { costly } = model;
  const { state } = retraining;
  const changes = counted(idsMarked(work.review.marks, "remove", "relabel").length, "change");
  return (
    <section class="gauge card" data-state={state === "done" ? status : state} aria-label="What if">
      <div class="gauge-head">
        <div role="status">
          {state === "idle" && (
            <p>
              <strong>What if?</strong> Remove {isRegression(model) || "or relabel "}a row below, and{" "}
              {costly ? "then retrain the model" : "the model is retrained on the spot"}.
            </p>
          )}
          {state === "ready" && (
            <p>
              <strong>You have marked {changes}.</strong> Retraining may take a while.
            </p>
          )}
          {state === "waiting" && <Waiting>Retraining with your {changes}…</Waiting>}
          {state === "done" && <p>{outcome}</p>}
          <Failure answer={retraining} />
        </div>
        <div class="gauge-buttons">
          {costly && (state === "ready" || state === "waiting") && (
            <button type="button" onClick={firstClick(state === "ready" ? retraining.start : retraining.cancel)}>
              {state === "ready" ? "Retrain" : "Cancel"}
            </button>
          )}
          {buttons}
        </div>
      </div>
      {children}
      <div class="gauge-foot">
        {others}
        <UndoButtons work={work} />
      </div>
    </section>
  );
}

/** One case after retraining with the marks. A figure is told only while it is the present marks'. */
export function CaseGauge({ work, info, children }: { work: OpenReview; info: CaseInfo; children: ComponentChildren }) {
  const model = useModel();
  const { costly, testRows } = model;
  const { remove, relabel } = changesIn(work.review.marks, model.classes);
  const { target, to } = shownQuestion(work.review);
  const body = { query: queryOf(info), remove, relabel, target, to, others: !costly && testRows > 0 };
  const whatIf = useRetraining<WhatIfRecord>(
    work,
    remove.length + relabel.length > 0 ? { path: "whatif", body } : undefined,
  );
  // The search has trained its own set, for this case alone. Any other training may as well decide the test file too.
  const found = shownResult(work.review);
  const isKnown = found !== undefined && marksAreSet(work.review.marks, found);
  const record = whatIf.value;
  const told = record && tell(record, model);
  const finding = told ? on(told, "finding") : [];
  const drawn = record ?? (whatIf.state === "waiting" ? whatIf.latest : undefined);
  const Display = hasOneChance(model) || isRegression(model) ? Track : Figures;
  const plain = finding.filter(({ caution }) => !caution).map(({ text }) => text);
  // The figures are drawn too, so a phone does without their sentence.
  const figures = plain.findLast((text) => text !== record?.reason);
  const outcome = told && (
    <>
      <span class="muted">Your marks: </span>
      <strong>{told.headline}.</strong>
      {plain.map((text) => (
        <span key={text} class={text === figures ? "wide-only" : undefined}>
          {" "}
          {text}
        </span>
      ))}
    </>
  );
  const others = record?.others ? (
    <OtherDecisionList others={record.others} own={record} />
  ) : (
    <p class="others">
      {record && testRows > 0 && (
        <button type="button" class="link" onClick={() => whatIf.start({ others: true })}>
          Which other decisions change? This retrains.
        </button>
      )}
      {whatIf.state === "idle" && body.others && "You will also see which other decisions change."}
    </p>
  );
  return (
    <>
      <Gauge
        work={work}
        retraining={{ ...whatIf, start: () => whatIf.start({ others: !isKnown }) }}
        status={record?.status}
        outcome={outcome}
        others={others}
        buttons={children}
      >
        <Display before={info.before} now={drawn?.after ?? info.before} />
      </Gauge>
      {told && <Sentences of={[...finding.filter(({ caution }) => caution), ...on(told, "firmness")]} />}
    </>
  );
}

function Track({ before, now }: { before: Prediction; now: Prediction }) {
  const model = useModel();
  const { threshold } = model;
  // Values have no ends, so their track has the threshold in the middle, and room for both predictions.
  const reach = 1.25 * Math.max(...[before, now].map((each) => Math.abs(figureIn(each) - threshold))) || 1;
  const shareOf = (figure: number) => (isRegression(model) ? 0.5 + (figure - threshold) / (2 * reach) : figure);
  const [first, last, line] = [figureIn(before), figureIn(now), threshold].map(shareOf);
  const at = (share: number) => `${100 * share}%`;
  return (
    <div aria-hidden="true">
      <div class="track" style={{ "--threshold": at(line) }}>
        <span class="travel" style={{ left: at(Math.min(first, last)), width: at(Math.abs(last - first)) }} />
        <span class="origin" style={{ left: at(first) }} />
        <span class={`needle ${toneOf(model, now.label)}`} style={{ left: at(last) }} />
      </div>
      <div class="scale">
        <span class="negative">← {labelName(model, model.classes[0])}</span>
        <span style={{ left: at(Math.min(0.6, Math.max(0.4, line))) }}>
          now {figureFor(now, now.label, model.threshold)}, flips at{" "}
          {isRegression(model) ? threshold : exactPercent(threshold)}
        </span>
        <span class="positive">{labelName(model, model.classes[1])} →</span>
      </div>
    </div>
  );
}
