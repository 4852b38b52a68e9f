import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { FlipRecord } from "../../src/record/record.js";
import type { SearchQuestion } from "../../src/server/requests.js";
import { Label } from "../common/content.js";
import { Warnings } from "../common/states.js";
import { useModel } from "../lib/model.js";
import { idsMarked, type Mark, type OpenReview } from "../lib/reviews.js";
import { number, percent } from "../lib/words.js";
import { RowList } from "./row-list.js";

interface FoundSetProps {
  record: FlipRecord;
  work: OpenReview;
  /** Warnings that are on the page already. */
  known?: readonly string[];
  onSearch(search: SearchQuestion): void;
}

export function FoundSet({ record, work, known = [], onSearch }: FoundSetProps) {
  const { threshold } = useModel();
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
  return (
    <>
      <header class="finding">
        <div>
          <h2>
            {action === "remove" ? "Without" : "With the other label on"}{" "}
            {k === 1 ? "this one example" : `these ${number(k)} examples`}, it would say <Label name={after.label} />
          </h2>
          <p class="muted">
            Checked by retraining: the chance goes to {percent(after.probability, threshold)}.{" "}
            {lowerBound === k
              ? "No smaller set can do it."
              : `A smaller set may exist${lowerBound > 1 ? `, of at least ${number(lowerBound)}` : ""}.`}{" "}
            {limitsNote}
          </p>
        </div>
        <BulkMarks ids={record.ids} action={action} work={work} />
      </header>
      <Warnings warnings={record.warnings?.filter((warning) => !known.includes(warning))} />
      <Legend />
      <RowList
        ids={record.ids}
        work={work}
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

function BulkMarks({ ids, action, work }: { ids: readonly string[]; action: "remove" | "relabel"; work: OpenReview }) {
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
        onClick={() => work.mark(free.map((id) => ({ id, choice: action })))}
      >
        {action === "remove" ? "Remove" : "Relabel"} all{free.length < ids.length && " unprotected"}
      </button>
      <button type="button" class="small" disabled={active.length === 0 && !canUndo} onClick={clearOrUndo}>
        {canUndo ? "Undo" : "Clear marks"}
      </button>
    </div>
  );
}
