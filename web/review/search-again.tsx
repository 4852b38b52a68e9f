import { counted } from "../../src/base/wording.js";
import type { Action } from "../../src/record/record.js";
import { idsMarked } from "../lib/marks.js";
import { isRegression, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import type { Review } from "../lib/review.js";

const ACTIONS: [Action, string][] = [
  ["remove", "Rows to remove"],
  ["relabel", "Labels to correct"],
];

const PREFERENCES = [
  [undefined, "The fewest", "The smallest set that can be found"],
  ["doubtful", "The most doubtful", "The set whose labels are most likely wrong, though it be larger"],
] as const;

export function SearchAgain({ work: { review, edit }, onSearch }: { work: OpenReview; onSearch(): void }) {
  const { action, prefer, onlyDisputed } = review.limits;
  const limit = (change: Partial<Review["limits"]>) =>
    edit((review) => ({ ...review, limits: { ...review.limits, ...change } }));
  const hasClasses = !isRegression(useModel());
  const kept = idsMarked(review.marks, "protect").length;
  const disputed = idsMarked(review.marks, "remove", "relabel").length;
  return (
    <section class="card">
      <h2>Search again</h2>
      <p class="muted">
        {kept > 0
          ? `The new set will leave out the ${counted(kept, "row")} that you protected.`
          : "Protect the rows that you find sound, and the new set will leave them out."}{" "}
        Each search starts from the original model, and your marks are kept.
      </p>
      <div class="actions spread">
        {hasClasses && (
          <>
            <fieldset class="segments" aria-label="What to look for">
              {ACTIONS.map(([value, name]) => (
                <label key={value}>
                  <input
                    type="radio"
                    name="action"
                    checked={action === value}
                    onChange={() => limit({ action: value })}
                  />
                  {name}
                </label>
              ))}
            </fieldset>
            <fieldset class="segments" aria-label="Which to prefer">
              {PREFERENCES.map(([value, name, help]) => (
                <label key={name} title={help}>
                  <input
                    type="radio"
                    name="prefer"
                    checked={prefer === value}
                    onChange={() => limit({ prefer: value })}
                  />
                  {name}
                </label>
              ))}
            </fieldset>
          </>
        )}
        <label class="check">
          <input
            type="checkbox"
            checked={onlyDisputed}
            disabled={disputed === 0 && !onlyDisputed}
            onChange={() => limit({ onlyDisputed: !onlyDisputed })}
          />
          Only among those I removed{hasClasses && " or relabelled"}
        </label>
        <button type="button" class="primary" onClick={onSearch}>
          Search again
        </button>
      </div>
    </section>
  );
}
