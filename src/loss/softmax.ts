// With p = softmax(z), a row of weight s and label y has the loss s [log Σ exp(zₖ) − z_y] and the slopes s(p − e_y).
// Its sample weights are kept as s·e_y. Its curvatures are kept as s·p, since its Hessian times a is s·p ∘ (a − p·a),
// which needs no K × K block.
import { padded } from "../linalg/arena.js";
import type { Floats } from "../linalg/matrix.js";
import { logistic } from "./logistic.js";
import type { Logits, Loss } from "./loss.js";

export function softmaxOf(logits: Logits): number[] {
  const top = Math.max(...logits);
  const odds = logits.map((logit) => Math.exp(logit - top));
  const total = odds.reduce((sum, each) => sum + each, 0);
  return odds.map((each) => each / total);
}

export function softmax(width: number): Loss {
  const classes = Array.from({ length: width }, (_, label) => label);
  const pitchOf = (stacked: Floats): number => padded(stacked.length) / width;
  const entriesOf = (stacked: Floats, row: number): number[] =>
    classes.map((label) => stacked[label * pitchOf(stacked) + row]);

  return {
    width,

    setSampleWeight(sampleWeights, row, own, weight) {
      const pitch = pitchOf(sampleWeights);
      for (let label = 0; label < width; label++) sampleWeights[label * pitch + row] = label === own ? weight : 0;
    },
    differentiate: (vectors, out, logits, sampleWeights) =>
      vectors.softmax(width, out.slopes, out.curvatures, logits, sampleWeights),

    timesCurvature: (vectors, out, curvatures, shifts) => vectors.centre(width, out, curvatures, shifts),
    curvatureAlong(vectors, curvatures, shifts) {
      const curved = vectors.takeUncleared(shifts.values.length);
      vectors.centre(width, curved, curvatures, shifts);
      vectors.release(curved);
      return vectors.dot(curved, shifts);
    },
    *hessianProduct(rows, curvatures, input, output, image) {
      const { vectors } = rows;
      yield* rows.forward(input, image);
      const curved = vectors.takeUncleared(image.values.length);
      try {
        vectors.centre(width, curved, curvatures, image);
        yield* rows.backward(curved, output);
      } finally {
        vectors.release(curved);
      }
    },
    ownCurvatures(curvatures) {
      const pitch = pitchOf(curvatures);
      const rows = curvatures.length - (width - 1) * pitch;
      const parts = classes.map((label) => curvatures.subarray(label * pitch, label * pitch + rows));
      const weights = new Float64Array(rows);
      for (const part of parts) for (let row = 0; row < rows; row++) weights[row] += part[row];
      return parts.map((part) => weights.map((weight, row) => weight && part[row] * (1 - part[row] / weight)));
    },

    // The row's own class against all the rest is a model of two classes.
    shareKeptOnReturn(logits, sampleWeights, row, variance) {
      const [weights, scores] = [entriesOf(sampleWeights, row), entriesOf(logits, row)];
      const own = weights.findIndex((weight) => weight > 0);
      if (own < 0) return 1;
      const rest = scores.toSpliced(own, 1);
      const shares = softmaxOf(rest);
      const lead = scores[own] - Math.max(...rest) + Math.log(Math.max(...shares));
      const spread = shares.reduce((sum, share) => sum + share * share, 1);
      return logistic.shareKeptOnReturn(Float64Array.of(lead), Float64Array.of(weights[own]), 0, spread * variance);
    },
  };
}
