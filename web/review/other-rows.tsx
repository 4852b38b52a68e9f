import { useRef, useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { RowPage } from "../../src/server/protocol.js";
import { Failure } from "../common/states.js";
import { useAnswer } from "../lib/api.js";
import { RowList } from "./row-list.js";
import type { Work } from "./use-review.js";

/** Training examples outside the set: those that a person looks up, and those marked earlier. */
export function OtherRows({ work, shownAbove }: { work: Work; shownAbove: readonly string[] }) {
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
