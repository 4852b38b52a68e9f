import { counted } from "../../src/base/wording.js";
import type { RetrainingProgress } from "../../src/judge/judge.js";
import type { SearchProgress } from "../../src/server/protocol.js";
import { Waiting } from "../common/states.js";
import { usePolling } from "../lib/api.js";
import { isCostly, useModel } from "../lib/model.js";
import type { OpenReview } from "../lib/open-review.js";
import { RowList } from "./row-list.js";

function stageOf({ stage, done, total }: RetrainingProgress): string {
  return stage === "search"
    ? `Searching: ${done} of at most ${counted(total, "retraining")} done.`
    : `Checking for luck: ${done} of ${counted(total, "control")} done.`;
}

/** A running search. Where a retraining may take minutes, it shows its progress and its best set. */
export function Searching({ body, work, onStop }: { body: object; work: OpenReview; onStop(): void }) {
  const costly = isCostly(useModel());
  const progress = usePolling<SearchProgress>(costly ? { path: "progress", body } : undefined, () => true).latest
    ?.progress;
  const best = progress?.best;
  return (
    <>
      <div class="card searching">
        <div class="actions spread">
          <Waiting>{progress ? stageOf(progress) : "Looking for the rows that it rests on…"}</Waiting>
          <button type="button" onClick={onStop}>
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
                : "No set has flipped the decision yet."}
            </p>
          </>
        )}
      </div>
      {best && <RowList ids={best} work={work} />}
    </>
  );
}
