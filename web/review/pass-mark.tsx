import { useModel } from "../lib/model.js";
import type { Review } from "../lib/review.js";
import { nextQuestion } from "../lib/search-state.js";
import type { Search } from "./use-search.js";

/** The value that a regression's prediction must pass. It starts as that of the search that is shown. */
export function PassMark({ review, search }: { review: Review; search: Search }) {
  const { threshold } = useModel();
  return (
    <form
      class="check target"
      onSubmit={(event) => {
        event.preventDefault();
        search.start({ ...nextQuestion(review), to: Number(new FormData(event.currentTarget).get("to")) });
      }}
    >
      <label>
        Carry it past <input key={threshold} name="to" type="number" step="any" required defaultValue={threshold} />
      </label>
      <button type="submit" class="small">
        Search
      </button>
    </form>
  );
}
