// With p = σ(z), a row of weight s and label y of 0 or 1 has the loss s [log(1 + exp(z)) − yz], the slope s(p − y) and
// the curvature sp(1 − p). Its signed sample weight is +s where y = 1, and −s where y = 0.
import type { Floats } from "../linalg/matrix.js";
import type { BinaryLoss } from "./loss.js";

function sigmoid(logit: number): number {
  // exp overflows just past 709, so it only ever sees a non-positive argument.
  const small = Math.exp(-Math.abs(logit));
  return (logit >= 0 ? 1 : small) / (1 + small);
}

function probabilityShift(logit: number, shift: number): number {
  if (shift < 0) return -probabilityShift(-logit, -shift);
  return -Math.expm1(-shift) * sigmoid(logit + shift) * sigmoid(-logit);
}

/** Working from the smaller of p and 1 − p keeps both exact when the other rounds to 1. */
function derivativesAt(logit: number, signedWeight: number): { slope: number; curvature: number } {
  const small = Math.exp(-Math.abs(logit));
  return {
    slope: (-signedWeight * (logit * signedWeight < 0 ? 1 : small)) / (1 + small),
    curvature: (Math.abs(signedWeight) * small) / ((1 + small) * (1 + small)),
  };
}

/** Solves error = σ(−ownLogit − selfInfluence · error), where `ownLogit` is the logit toward the row's own label. */
function shareKeptOnReturn(logits: Floats, sampleWeights: Floats, row: number, variance: number): number {
  const [ownLogit, selfInfluence] = [
    Math.sign(sampleWeights[row]) * logits[row],
    Math.abs(sampleWeights[row]) * variance,
  ];
  const present = 1 / (1 + Math.exp(Math.min(ownLogit, 40)));
  let error = present / (1 + selfInfluence * present * (1 - present));
  if (selfInfluence < 0.3) return error / present;
  let [low, high] = [0, present];
  for (let halving = 0; halving < 12; halving++) {
    if (error * (1 + Math.exp(Math.min(ownLogit + selfInfluence * error, 40))) > 1) high = error;
    else low = error;
    error = (low + high) / 2;
  }
  return error / present;
}

/** The curvature falls by at most exp(−|Δz|). */
function leastCurvature(largestShift: number): number {
  if (!(largestShift < 1)) return 0;
  return largestShift > 1e-12 ? largestShift / -Math.log1p(-largestShift) : 1;
}

const signedWeightOf = (label: number, weight: number): number => (label ? weight : -weight);

export const logistic: BinaryLoss = {
  width: 1,
  probability: sigmoid,
  logitOf: (probability) => Math.log(probability) - Math.log1p(-probability),
  probabilitySlope: (logit) => sigmoid(logit) * sigmoid(-logit),
  probabilityShift,
  signedWeightOf,
  setSampleWeight(sampleWeights, row, label, weight) {
    sampleWeights[row] = signedWeightOf(label, weight);
  },
  labelOf: (signedWeight) => Number(signedWeight > 0),
  weightOf: Math.abs,
  derivativesAt,
  differentiate: (vectors, out, logits, sampleWeights) =>
    vectors.logistic(out.slopes, out.curvatures, logits, sampleWeights),
  timesCurvature: (vectors, out, curvatures, shifts) => vectors.multiply(out, curvatures, shifts),
  curvatureAlong: (vectors, curvatures, shifts) => vectors.weightedSquares(curvatures, shifts),
  hessianProduct: (rows, weights, input, output, image) => rows.roundTrip(input, output, { weights, image }),
  ownCurvatures: (curvatures) => [curvatures],
  shareKeptOnReturn,
  leastCurvature,
};
