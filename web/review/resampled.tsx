import { useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import type { ResampledCase } from "../../src/server/protocol.js";
import type { CaseQuery } from "../../src/server/requests.js";
import { resampledInWords } from "../../src/telling/resampled.js";
import { Failure, Waiting } from "../common/states.js";
import { type Answer, useAnswer } from "../lib/api.js";
import { useModel } from "../lib/model.js";

const MODELS = { own: 100, costly: 20 };

export interface Resampling {
  models: number;
  wanted: boolean;
  want(wanted: boolean): void;
  answer: Answer<ResampledCase>;
}

/** Each model is a retraining, so none is trained until the person asks. */
export function useResampling(query: CaseQuery, to?: number): Resampling {
  const models = useModel().costly ? MODELS.costly : MODELS.own;
  const [wanted, want] = useState(false);
  const call = wanted ? { path: "resample", body: { query, resamples: models, to } } : undefined;
  return { models, wanted, want, answer: useAnswer<ResampledCase>(call) };
}

/** How often other draws of the training rows decide otherwise, which is what puts the set's size `k` in context. */
export function Resampled({ resampling, k }: { resampling: Resampling; k: number | null }) {
  const { models, wanted, want, answer } = resampling;
  const what = `${counted(models, "model")} on resampled rows`;
  return (
    <section class="resampled" aria-label="How settled the decision is">
      {!wanted && (
        <button type="button" class="link" onClick={() => want(true)}>
          Is the decision down to luck? Train {what}
        </button>
      )}
      {wanted && !answer.value && !answer.error && (
        <div class="actions">
          <Waiting>Training {what}…</Waiting>
          <button type="button" class="link" onClick={() => want(false)}>
            Cancel
          </button>
        </div>
      )}
      <p role="status">{answer.value && resampledInWords({ ...answer.value, k })}</p>
      <Failure answer={answer} />
    </section>
  );
}
