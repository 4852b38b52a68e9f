// A row of weight s and target y has the loss s(z − y)² / 2, the slope s(z − y) and the curvature s. Its sample weight
// is s. No edit changes a target, so the loss holds them itself.
import type { Loss } from "./loss.js";

/** A row's target is (label − centre) / scale. */
export function squared(labels: ArrayLike<number>, centre: number, scale: number): Loss {
  return {
    width: 1,
    setSampleWeight(sampleWeights, row, _, weight) {
      sampleWeights[row] = weight;
    },
    differentiate(vectors, { slopes, curvatures }, { values: logits }, sampleWeights) {
      const residuals = slopes.values;
      for (let row = 0; row < logits.length; row++) residuals[row] = logits[row] - (labels[row] - centre) / scale;
      vectors.multiply(slopes, sampleWeights, slopes);
      vectors.copy(curvatures, sampleWeights);
    },
    timesCurvature: (vectors, out, curvatures, shifts) => vectors.multiply(out, curvatures, shifts),
    curvatureAlong: (vectors, curvatures, shifts) => vectors.weightedSquares(curvatures, shifts),
    hessianProduct: (rows, weights, input, output, image) => rows.roundTrip(input, output, { weights, image }),
    ownCurvatures: (curvatures) => [curvatures],
    shareKeptOnReturn: (_, sampleWeights, row, variance) => 1 / (1 + sampleWeights[row] * variance),
  };
}
