import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { Action } from "../../src/record/record.js";
import type { SearchQuestion } from "../../src/server/requests.js";
import { idsMarked, type OpenReview } from "../lib/reviews.js";

const ACTIONS: [Action, string][] = [
  ["remove", "Examples to remove"],
  ["relabel", "Labels to correct"],
];

export function SearchAgain({
  work: { review },
  onSearch,
}: {
  work: OpenReview;
  onSearch(search: SearchQuestion): void;
}) {
  const [action, setAction] = useState(review.search.action ?? "remove");
  const [onlyMarked, setOnlyMarked] = useState(Boolean(review.search.only));
  const protect = idsMarked(review.marks, "protect");
  const disputed = idsMarked(review.marks, "remove", "relabel");
  const limited = onlyMarked && disputed.length > 0;
  const search = () =>
    onSearch({ action, protect: protect.length > 0 ? protect : undefined, only: limited ? disputed : undefined });
  return (
    <section class="card">
      <h2>Search again</h2>
      <p class="muted">
        {protect.length > 0
          ? `The new set will leave out the ${counted(protect.length, "example")} that you protected.`
          : "Protect the examples that you find sound, and the new set will leave them out."}{" "}
        Each search starts from the original model, and your marks are kept.
      </p>
      <div class="actions spread">
        <fieldset class="segments" aria-label="What to look for">
          {ACTIONS.map(([value, name]) => (
            <label key={value}>
              <input type="radio" name="action" checked={action === value} onChange={() => setAction(value)} />
              {name}
            </label>
          ))}
        </fieldset>
        <label class="check">
          <input
            type="checkbox"
            checked={limited}
            disabled={disputed.length === 0}
            onChange={() => setOnlyMarked(!onlyMarked)}
          />
          Only among those I removed or relabelled
        </label>
        <button type="button" class="primary" onClick={search}>
          Search again
        </button>
      </div>
    </section>
  );
}
