import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { RetrainingProgress } from "../../src/judge/judge.js";
import type { SearchProgress } from "../../src/server/protocol.js";
import { Failure, Waiting } from "../common/states.js";
import { ask, messageOf, usePolling } from "../lib/api.js";
import type { OpenReview } from "../lib/reviews.js";
import { RowList } from "./row-list.js";

function stageOf({ stage, done, total }: RetrainingProgress): string {
  return stage === "search"
    ? `Searching: ${done} of at most ${counted(total, "retraining")} done.`
    : `Checking for luck: ${done} of ${counted(total, "control")} done.`;
}

/** A search whose every retraining may take minutes. Stopping it makes the server answer with its best set. */
export function Searching({ body, work, onStop }: { body: object; work: OpenReview; onStop(): void }) {
  const [error, setError] = useState<string>();
  const progress = usePolling<SearchProgress>({ path: "progress", body }, () => true).latest?.progress;
  const best = progress?.best;
  const stop = () => {
    onStop();
    ask({ path: "stop", body }).catch((failure: unknown) => setError(messageOf(failure)));
  };
  return (
    <>
      <div class="card searching">
        <div class="actions spread">
          <Waiting>{progress ? stageOf(progress) : "Starting the search…"}</Waiting>
          <button type="button" onClick={stop}>
            Stop
          </button>
        </div>
        <div class="progress">
          <progress aria-label="Retrainings" max={progress?.total} value={progress?.done ?? 0} />
        </div>
        <p class="muted">
          {best
            ? `The best set so far has ${counted(best.length, "example")}. Stop keeps it.`
            : "No set has flipped the decision yet."}
        </p>
        <Failure answer={{ error }} />
      </div>
      {best && <RowList ids={best} work={work} />}
    </>
  );
}
