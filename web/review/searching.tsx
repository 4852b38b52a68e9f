import { counted } from "../../src/base/wording.js";
import type { RetrainingProgress } from "../../src/judge/judge.js";
import type { ModelInfo } from "../../src/server/protocol.js";
import { quotedLabel } from "../../src/telling/labels.js";
import { firstClick } from "../common/clicks.js";
import { Failure, Waiting } from "../common/states.js";
import { useModel } from "../lib/model.js";
import type { Question, Review } from "../lib/review.js";
import { isRunning } from "../lib/search-state.js";
import type { Search } from "./use-search.js";

function stageOf({ stage, done, total }: RetrainingProgress): string {
  return stage === "search"
    ? `Searching: ${done} of at most ${counted(total, "retraining")} done.`
    : `Checking for luck: ${done} of ${counted(total, "rerun")} done.`;
}

function searchFor(model: ModelInfo, { action, prefer, target }: Question): string {
  const rows = `${prefer ? "doubtful " : ""}${action === "relabel" ? "labels to correct" : "rows to remove"}`;
  return `search for ${rows}${target === undefined ? "" : `, aimed at ${quotedLabel(model, target)}`}`;
}

/** A search that has no final answer: how it stands while it runs, and otherwise what became of it. */
export function SearchState({ review, search }: { review: Review; search: Search }) {
  const model = useModel();
  const { unfinished, result } = review;
  if (isRunning(review)) return <Running best={unfinished?.best} search={search} />;
  if (!unfinished && !result?.stopped) return null;
  const { question = review.search, state = "stopped", best, error } = unfinished ?? {};
  const goOn = () => search.start(question);
  const what = searchFor(model, question);
  return (
    <>
      <div class="card actions spread unfinished">
        <p>
          {state === "stopped" && <strong>You stopped the {what}.</strong>}
          {state === "left" && <strong>You left the {what} before it finished.</strong>}
          {state === "failed" && <strong>Your {what} failed.</strong>}{" "}
          {best && `Its best set so far has ${counted(best.length, "row")}, listed under “Best set so far”. `}
          {!unfinished && "Below is its best set so far. "}
          {unfinished && result && "The result below is from the search before it."}
        </p>
        {!error && (
          <button type="button" onClick={firstClick(goOn)}>
            Go on
          </button>
        )}
      </div>
      <Failure answer={{ error, retry: goOn }} />
    </>
  );
}

/** Where a retraining may take minutes, it shows its progress and its best set. */
function Running({ best, search: { progress, stop } }: { best?: readonly string[]; search: Search }) {
  const { costly } = useModel();
  return (
    <div class="card searching">
      <div class="actions spread">
        <Waiting>{progress ? stageOf(progress) : "Looking for the rows…"}</Waiting>
        <button type="button" onClick={firstClick(stop)}>
          Stop
        </button>
      </div>
      {costly && (
        <>
          <div class="progress">
            <progress aria-label="Retrainings" max={progress?.total} value={progress?.done ?? 0} />
          </div>
          <p class="muted">
            {best
              ? `The best set so far has ${counted(best.length, "row")}. Stop keeps it.`
              : "No set has been found yet."}
          </p>
        </>
      )}
    </div>
  );
}
