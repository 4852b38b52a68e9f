import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import { controlsInWords } from "../../src/record/controls.js";
import type { FlipRecord } from "../../src/record/record.js";
import type { SearchQuestion } from "../../src/server/requests.js";
import { Label } from "../common/content.js";
import { Warnings } from "../common/states.js";
import { figureName, figureShown, isCostly, useModel } from "../lib/model.js";
import { idsMarked, type Mark, type OpenReview } from "../lib/reviews.js";
import { number } from "../lib/words.js";
import { Figures } from "./figures.js";
import { type NewLabels, RowList } from "./row-list.js";

const CHECKS = {
  solver: "Checked by retraining",
  trainer: "Checked by the model’s own trainer",
  rebuilt: "Checked by retraining with rebuilt features",
};

interface FoundSetProps {
  record: FlipRecord;
  work: OpenReview;
  /** Warnings that are on the page already. */
  known?: readonly string[];
  onSearch(search: SearchQuestion): void;
}

export function FoundSet({ record, work, known = [], onSearch }: FoundSetProps) {
  const model = useModel();
  const costly = isCostly(model);
  const { protect, only } = work.review.search;
  const limits = [
    protect && `leaves out ${counted(protect.length, "protected example")}`,
    only && `uses only ${counted(only.length, "marked example")}`,
  ].filter(Boolean);
  const limitsNote = limits.length > 0 && `This search ${limits.join(" and ")}.`;
  const { after, k, lowerBound } = record;
  if (record.status !== "flipped" || !after || k === null) {
    return (
      <div class="card">
        <h2>{record.status === "impossible" ? "No allowed set can flip this decision" : "No set was found"}</h2>
        <p class="muted">
          {record.reason} {limitsNote} You can search again below.
        </p>
      </div>
    );
  }
  const action = record.action === "relabel" ? "relabel" : "remove";
  const manyLabels = model.classes.length > 2;
  const newLabels = new Map(manyLabels ? record.changes?.map(({ to }, at) => [record.ids[at], to ?? undefined]) : []);
  const controls = controlsInWords(record);
  return (
    <>
      <header class="finding">
        <div>
          <h2>
            {action === "remove" ? "Without" : `With ${manyLabels ? "another" : "the other"} label on`}{" "}
            {k === 1 ? "this one example" : `these ${number(k)} examples`}, it would say <Label name={after.label} />
          </h2>
          <p class="muted">
            {CHECKS[model.judge]}: the {costly ? figureName(model, record.before) : "chance"} goes to{" "}
            {figureShown(model, after)}.{" "}
            {record.retrainings !== undefined && `The search took ${counted(record.retrainings, "retraining")}. `}
            {lowerBound === k
              ? "No smaller set can do it."
              : `A smaller set may exist${lowerBound > 1 ? `, of at least ${number(lowerBound)}` : ""}.`}{" "}
            {limitsNote}
          </p>
        </div>
        <BulkMarks ids={record.ids} action={action} newLabels={newLabels} work={work} />
      </header>
      {manyLabels && <Figures before={record.before} now={after} />}
      {costly && <p class={`controls ${controls.doubtful ? "notice" : "footnote"}`}>{controls.sentences.join(" ")}</p>}
      <Warnings warnings={record.warnings?.filter((warning) => !known.includes(warning))} />
      {!costly && <Legend />}
      <RowList
        ids={record.ids}
        work={work}
        newLabels={newLabels}
        onSearchWithout={() => onSearch({ action, protect: idsMarked(work.review.marks, "protect") })}
      />
    </>
  );
}

function Legend() {
  return (
    <details class="footnote how">
      <summary>How to read these</summary>
      <p>
        <mark>Highlights</mark> are what an example shares with the case.
      </p>
      <p>
        <strong>Points</strong> say how far the chance moves when only that example is changed: from 90% to 88% is 2
        points. Together, examples can move it much further than their points add up to. They are listed by a quick
        estimate, so the points can be slightly out of order.
      </p>
      <p>
        <strong>Support</strong> is the chance that a model trained on all the other examples gives to this one’s label.
        Low support means that it is unusual, or wrongly labelled.
      </p>
      <p>
        <strong>Protect</strong> an example that you find sound, to keep it out of the next search.
      </p>
    </details>
  );
}

interface BulkMarksProps {
  ids: readonly string[];
  action: "remove" | "relabel";
  newLabels: NewLabels;
  work: OpenReview;
}

function BulkMarks({ ids, action, newLabels, work }: BulkMarksProps) {
  const [cleared, setCleared] = useState<Mark[]>([]);
  const active = work.review.marks.filter(({ choice }) => choice);
  const kept = new Set(idsMarked(active, "protect"));
  const free = ids.filter((id) => !kept.has(id));
  const canUndo = active.length === 0 && cleared.length > 0;
  const clearOrUndo = () => {
    work.mark(canUndo ? cleared : active.map(({ id }) => ({ id, choice: null })));
    setCleared(active);
  };
  return (
    <div class="actions">
      <button
        type="button"
        class="small"
        disabled={free.length === 0}
        onClick={() => work.mark(free.map((id) => ({ id, choice: action, to: newLabels.get(id) })))}
      >
        {action === "remove" ? "Remove" : "Relabel"} all{free.length < ids.length && " unprotected"}
      </button>
      <button type="button" class="small" disabled={active.length === 0 && !canUndo} onClick={clearOrUndo}>
        {canUndo ? "Undo" : "Clear marks"}
      </button>
    </div>
  );
}
