import { useRef, useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { RowPage } from "../../src/server/protocol.js";
import { Failure } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import type { OpenReview } from "../lib/open-review.js";
import { shownIds } from "../lib/search-state.js";
import { RowList } from "./row-list.js";

/** Training rows outside the set: those that a person looks up, and those marked earlier. */
export function OtherRows({ work }: { work: OpenReview }) {
  const [typed, setTyped] = useState("");
  const search = typed.trim();
  const lookup = useAnswer<RowPage>(search ? { path: "rows", body: { search } } : undefined, { delay: 250 });
  const matches = search ? lookup.latest?.ids : undefined;

  // A row stays listed when its mark is taken back, so that it does not vanish under the pointer.
  const listed = useRef(new Set<string>());
  const elsewhere = new Set([...(shownIds(work.review) ?? work.review.result?.found?.ids ?? []), ...(matches ?? [])]);
  for (const { id, choice } of work.review.marks) if (choice && !elsewhere.has(id)) listed.current.add(id);
  const marked = [...listed.current].filter((id) => !elsewhere.has(id));

  return (
    <>
      {marked.length > 0 && (
        <section class="found" aria-label="Other rows that you marked">
          <h2>Other rows that you marked</h2>
          <RowList ids={marked} work={work} />
        </section>
      )}
      <section class="found" aria-label="Look up a row">
        <h2>Know of another row to dispute?</h2>
        <input
          type="search"
          aria-label="Search the training rows"
          placeholder="Search the training rows by words or id"
          maxLength={200}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Failure answer={lookup} />
        {matches && (
          <p class="footnote" role="status">
            {matches.length === 0 ? "No row matches." : `Found ${counted(matches.length, "row")}.`}
          </p>
        )}
        {matches && <RowList key={matches.length} ids={matches} work={work} />}
      </section>
    </>
  );
}
