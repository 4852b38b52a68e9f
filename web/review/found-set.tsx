import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import { boundInWords } from "../../src/record/bound.js";
import { controlsInWords } from "../../src/record/controls.js";
import { allowedInWords } from "../../src/record/limits.js";
import { Label } from "../common/content.js";
import { Warnings } from "../common/states.js";
import { figureName, figureShown, isCostly, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import { type Found, idsMarked, markedTogether } from "../lib/review.js";
import { number } from "../lib/words.js";
import { Figures } from "./figures.js";
import { RowList } from "./row-list.js";
import { Traits } from "./traits.js";

const CHECKS = {
  solver: "Checked by retraining",
  trainer: "Checked by the model’s own trainer",
  rebuilt: "Checked by retraining with rebuilt features",
};

interface FoundSetProps {
  record: Found;
  work: OpenReview;
  onSearch(): void;
  /** What goes between the finding and its rows. */
  children: ComponentChildren;
}

export function FoundSet({ record, work, onSearch, children }: FoundSetProps) {
  const model = useModel();
  const costly = isCostly(model);
  const manyLabels = model.classes.length > 2;
  const newLabels = useMemo(() => {
    const pairs = record.changes?.flatMap(({ to }, at) => (to === null ? [] : [[record.ids[at], to] as const]));
    return manyLabels ? new Map(pairs) : undefined;
  }, [record]);
  const doubts = useMemo(
    () => record.doubts && new Map(record.doubts.map((doubt, at) => [record.ids[at], doubt])),
    [record],
  );
  const { protect, only, prefer } = work.review.search;
  const limits = [
    prefer && "prefers doubtful labels to few rows",
    protect && `leaves out ${counted(protect.length, "protected row")}`,
    only && `uses only ${counted(only.length, "marked row")}`,
  ].filter(Boolean);
  const limitsNote = limits.length > 0 && `This search ${limits.join(" and ")}.`;
  const { after, k, lowerBound } = record;
  if (record.status !== "flipped" || !after || k === null) {
    return (
      <div class="card">
        <h2>
          No {allowedInWords(record)} {record.status === "impossible" ? "flips it" : "was found to flip it"}
          {record.settings.target !== undefined && (
            <>
              {" "}
              to <Label name={record.settings.target} />
            </>
          )}
        </h2>
        <p class="muted">
          {record.reason} {limitsNote} You can search again below, for another kind of change or among other rows.
        </p>
        {children}
      </div>
    );
  }
  const action = record.action === "relabel" ? "relabel" : "remove";
  const marked = new Set(idsMarked(work.review.marks, "remove", "relabel", "protect"));
  const unmarked = record.ids.filter((id) => !marked.has(id));
  const markAll = () =>
    work.edit((review) =>
      markedTogether(
        review,
        unmarked.map((id) => ({ id, choice: action, to: newLabels?.get(id) })),
      ),
    );
  const controls = controlsInWords(record);
  return (
    <>
      {record.common && record.common.length > 0 && <Traits traits={record.common} rows={k} work={work} />}
      <header class="finding">
        <div>
          <h2>
            {action === "remove" ? "Without" : `With ${manyLabels ? "another" : "the other"} label on`}{" "}
            {k === 1 ? "this one row" : `these ${number(k)} rows`}, it would say <Label name={after.label} />
          </h2>
          <p class="muted">
            {CHECKS[model.judge]}: the {figureName(model, record.before)} goes to {figureShown(model, after)}.{" "}
            {record.retrainings !== undefined && `The search took ${counted(record.retrainings, "retraining")}. `}
            {lowerBound === k ? "No smaller set can do it." : `${boundInWords(record)} A smaller set may exist.`}{" "}
            {limitsNote}
          </p>
        </div>
        <button type="button" class="small" disabled={unmarked.length === 0} onClick={markAll}>
          {action === "remove" ? "Remove" : "Relabel"} all{unmarked.length > 0 && unmarked.length < k && " unmarked"}
        </button>
      </header>
      {manyLabels && <Figures before={record.before} now={after} />}
      {costly && <p class={`controls ${controls.doubtful ? "notice" : "footnote"}`}>{controls.sentences.join(" ")}</p>}
      <Warnings warnings={record.warnings?.filter((warning) => !work.info.warnings?.includes(warning))} />
      {children}
      {(!costly || doubts) && <Legend record={record} />}
      <RowList
        ids={record.ids}
        work={work}
        newLabels={newLabels}
        doubts={doubts}
        traits={record.common}
        action={action}
        onSearchWithout={onSearch}
      />
    </>
  );
}

function Legend({ record }: { record: Found }) {
  const model = useModel();
  return (
    <details class="footnote how">
      <summary>How to read these</summary>
      {!isCostly(model) && (
        <>
          <p>
            <mark>Highlights</mark> are what a row shares with the case.
          </p>
          <p>
            <strong>Effect</strong> is how many points the {figureName(model, record.before)} moves when only that row
            is changed: from 90% to 88% is 2 points. Together, rows can move it much further than their points add up
            to. They are listed by a quick estimate, so the points can be slightly out of order.
          </p>
          <p>
            <strong>Label fit</strong> is the chance that a model trained on all the other rows gives to this one’s
            label. A low fit means that it is unusual, or wrongly labelled.
          </p>
        </>
      )}
      <p>
        <strong>Doubt</strong> is the chance that a row’s label is wrong, going by models that never saw the row. It
        starts from one wrong label in twenty, so it is a guide to what to read first, and no verdict.
      </p>
      <p>
        <strong>Protect</strong> a row that you find sound, to keep it out of the next search.
      </p>
    </details>
  );
}
