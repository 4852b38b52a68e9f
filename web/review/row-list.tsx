import { useMemo, useRef, useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { RowEvidence, TrainingRow } from "../../src/record/record.js";
import type { RowPage } from "../../src/server/protocol.js";
import { Failure, Waiting } from "../common/states.js";
import { type Call, useAnswer } from "../lib/api.js";
import { isCostly, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/reviews.js";
import { number } from "../lib/words.js";
import { RowCard } from "./row-card.js";

const PAGE_SIZE = 8;
/** Bars are drawn against the largest effect in view, but a negligible one must not fill its bar. */
const LEAST_FULL_BAR = 0.01;

/** The label that a search gave each row, by id, where there are more than two. */
export type NewLabels = ReadonlyMap<string, string | undefined>;

interface RowListProps {
  newLabels?: NewLabels;
  ids: readonly string[];
  work: OpenReview;
  onSearchWithout?: () => void;
}

/** Asks, a page at a time, for the rows that have not come yet. */
function useRows<T extends TrainingRow>(ids: readonly string[], callFor: (ids: string[]) => Call, topic: string) {
  const known = useMemo(() => ({ topic, rows: new Map<string, T>() }), [topic]).rows;
  const missing = ids.filter((id) => !known.has(id)).slice(0, PAGE_SIZE);
  const answer = useAnswer<{ rows: T[] }>(missing.length > 0 ? callFor(missing) : undefined);
  const [, redraw] = useState(0);
  if (answer.value) {
    for (const row of answer.value.rows) known.set(row.id, row);
    redraw((times) => times + 1);
  }
  return { known, answer };
}

/** Contents come at once; evidence follows, as it costs a retraining a row. A costly judge is asked for none. */
export function RowList({ ids, work, newLabels, onSearchWithout }: RowListProps) {
  const costly = isCostly(useModel());
  const { query, marks, search } = work.review;
  const action = search.action ?? "remove";
  const [limit, setLimit] = useState(PAGE_SIZE);
  const shown = ids.slice(0, limit);
  const contents = useRows<TrainingRow>(shown, (ids) => ({ path: "rows", body: { ids } }), "contents");
  const evidence = useRows<RowEvidence>(
    costly ? [] : shown,
    (ids) => ({ path: "evidence", body: { query, ids, action } }),
    action,
  );
  const markOf = new Map(marks.map((mark) => [mark.id, mark]));
  const rows = shown.flatMap((id) => contents.known.get(id) ?? []);
  const largest = Math.max(LEAST_FULL_BAR, ...shown.map((id) => Math.abs(evidence.known.get(id)?.effect ?? 0)));
  return (
    <>
      <ol class="rows">
        {rows.map((row) => (
          <RowCard
            key={row.id}
            row={row}
            evidence={
              costly ? undefined : (evidence.known.get(row.id) ?? (evidence.answer.error ? "failed" : "waiting"))
            }
            newLabel={newLabels?.get(row.id)}
            action={action}
            largestEffect={largest}
            mark={markOf.get(row.id)}
            onSearchWithout={onSearchWithout}
            onMark={(change) => work.mark([{ id: row.id, ...change }])}
          />
        ))}
      </ol>
      {rows.length < shown.length && !contents.answer.error && <Waiting>Loading the examples…</Waiting>}
      <Failure answer={contents.answer.error ? contents.answer : evidence.answer} />
      {ids.length > limit && (
        <button type="button" class="more" onClick={() => setLimit(limit + PAGE_SIZE)}>
          Show {Math.min(PAGE_SIZE, ids.length - limit)} more
          <span class="muted">{number(ids.length - limit)} not shown</span>
        </button>
      )}
    </>
  );
}

/** Training examples outside the set: those that a person looks up, and those marked earlier. */
export function OtherRows({ work, shownAbove }: { work: OpenReview; shownAbove: readonly string[] }) {
  const [typed, setTyped] = useState("");
  const search = typed.trim();
  const lookup = useAnswer<RowPage>(search ? { path: "rows", body: { search } } : undefined, { delay: 250 });
  const page = search ? lookup.latest : undefined;
  const matches = page?.rows.map(({ id }) => id) ?? [];

  // An example stays listed when its mark is taken back, so that it does not vanish under the pointer.
  const listed = useRef(new Set<string>());
  const elsewhere = new Set([...shownAbove, ...matches]);
  for (const { id, choice } of work.review.marks) if (choice && !elsewhere.has(id)) listed.current.add(id);
  const marked = [...listed.current].filter((id) => !elsewhere.has(id));

  return (
    <>
      {marked.length > 0 && (
        <section class="found" aria-label="Other examples that you marked">
          <h2>Other examples that you marked</h2>
          <RowList ids={marked} work={work} />
        </section>
      )}
      <section class="found" aria-label="Look up an example">
        <h2>Know of another doubtful example?</h2>
        <input
          type="search"
          aria-label="Search the training examples"
          placeholder="Search the training examples by words or id"
          maxLength={200}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Failure answer={lookup} />
        {page && (
          <p class="footnote" role="status">
            {page.matching === 0 ? "No example matches." : `Found ${counted(page.matching, "example")}.`}
            {page.matching > matches.length && ` These are the first ${matches.length}.`}
          </p>
        )}
        {page && <RowList ids={matches} work={work} />}
      </section>
    </>
  );
}
