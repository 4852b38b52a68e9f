import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import type { DeployedDistance } from "../model/summary.js";
import { type Problem, rowLogits, taskOf } from "../solver/problem.js";
import { figureOf } from "../task/outcome.js";
import { type AlignedDeployed, useTrainer } from "./deployed-settings.js";
import { couldHaveStoppedHere, largestOf, lengthOf, partsOf } from "./deployed-stopping.js";

// Gaps in probability, over the training rows.
const NEGLIGIBLE_GAP = 0.005;
const LARGEST_MEAN_GAP = 0.02;
const SHARE_LEFT_BY_ORDER = 0.1;
const LARGEST_COMMON_SHARE = 0.01;

/** Measures the deployed model against the retrained one, and refuses it unless both solve the same problem. */
export function compareWithDeployed(
  problem: Problem,
  coefficients: Float64Array,
  threshold: number,
  deployed: AlignedDeployed,
): { distance: DeployedDistance; warnings: string[] } {
  const distance = distanceBetween(problem, coefficients, deployed.coefficients, threshold);
  const { largestProbabilityGap: largest, meanProbabilityGap: mean, disagreements } = distance;
  if (largest <= NEGLIGIBLE_GAP && disagreements === 0) return { distance, warnings: [] };

  const gaps =
    `its probabilities differ from the retrained model's by up to ${largest.toPrecision(2)} ` +
    `(${mean.toPrecision(2)} on average), and ${disagreements} of ${problem.labels.length} training rows get ${problem.classWeights.length > 2 ? "another" : "the other"} label`;
  const cause = largest > NEGLIGIBLE_GAP && whyRefused(problem, coefficients, deployed, distance);
  if (cause) throw new InputError("not-reproducible", `The deployed model cannot be reproduced: ${gaps}. ${cause}.`);
  const advice = "Sets hold for the retrained model, and each record says whether the deployed one decides alike.";
  return { distance, warnings: [`The deployed model is near the optimum, not at it: ${gaps}. ${advice}`] };
}

function whyRefused(problem: Problem, ours: Float64Array, deployed: AlignedDeployed, distance: DeployedDistance) {
  if (differsOnlyInOrder(problem, ours, deployed.coefficients, distance)) {
    return (
      "It has the retrained model's coefficients in another order, so the columns are not in the order that it was " +
      `trained on. Give the matrix that it was trained on with ${option("matrix")}`
    );
  }
  if (looksOneVsRest(problem, deployed.coefficients))
    return `Its coefficients do not add up to 0 over the classes, as a softmax model's do, so it seems to be one-vs-rest. ${useTrainer()}`;
  if (deployed.converged && !couldHaveStoppedHere(problem, deployed)) {
    return (
      "Its solver's tolerance does not explain that, and the cause is not known. Check that the rows, the columns, " +
      `their order and the settings are those that it was trained with, and give any sample_weight with ${option("weight")}`
    );
  }
  if (distance.meanProbabilityGap <= LARGEST_MEAN_GAP) return undefined;
  return (
    "Its solver may have stopped far from the optimum. Refit it with a larger max_iter, a smaller tol or scaled " +
    "features, and check that these are its rows"
  );
}

/** For each coefficient, its mean over the logits. */
function commonPart(problem: Problem, coefficients: Float64Array): Float64Array {
  const parts = partsOf(problem, coefficients);
  return parts[0].map((_, at) => parts.reduce((sum, part) => sum + part[at], 0) / parts.length);
}

/** What all classes share changes no probability, so softmax's penalty leaves none of it. */
function looksOneVsRest(problem: Problem, coefficients: Float64Array): boolean {
  const parts = partsOf(problem, coefficients).map((part) => lengthOf(part.subarray(0, -1)));
  const common = lengthOf(commonPart(problem, coefficients).subarray(0, -1));
  return parts.length > 1 && common > LARGEST_COMMON_SHARE * Math.max(...parts);
}

function distanceBetween(problem: Problem, ours: Float64Array, theirs: Float64Array, threshold: number) {
  const { loss, predict } = taskOf(problem);
  let disagreements = 0;
  const gaps = problem.weights.map((_, row) => {
    const [retrained, deployed] = [ours, theirs].map((each) =>
      predict(rowLogits(problem.features, row, each), threshold),
    );
    disagreements += Number(retrained.label !== deployed.label);
    return Math.max(...problem.classWeights.map((_, at) => Math.abs(figureOf(retrained, at) - figureOf(deployed, at))));
  });
  const differences = ours.map((value, at) => value - theirs[at]);
  if (loss.width > 1) {
    // Free intercepts may all be shifted alike.
    const shift = commonPart(problem, differences).at(-1) ?? 0;
    for (const part of partsOf(problem, differences)) part[part.length - 1] -= shift;
  }
  return {
    relativeDistance: lengthOf(differences) / (lengthOf(ours) || 1),
    largestCoefficientGap: largestOf(differences),
    largestProbabilityGap: largestOf(gaps),
    meanProbabilityGap: gaps.reduce((sum, gap) => sum + gap, 0) / gaps.length,
    disagreements,
  } satisfies DeployedDistance;
}

/** Whether ranking the deployed coefficients as ours are ranked closes nearly all of the gap. */
function differsOnlyInOrder(problem: Problem, ours: Float64Array, theirs: Float64Array, before: DeployedDistance) {
  const [reordered, ranked] = [theirs.slice(), partsOf(problem, ours)];
  partsOf(problem, reordered).forEach((part, at) => {
    const sorted = part.slice(0, -1).sort();
    const columns = [...sorted.keys()].sort((left, right) => ranked[at][left] - ranked[at][right]);
    for (const [rank, column] of columns.entries()) part[column] = sorted[rank];
  });
  const after = distanceBetween(problem, ours, reordered, 0.5);
  // Any two fits of many coefficients have much the same quantiles, but not the same extremes.
  return (
    after.largestCoefficientGap <= SHARE_LEFT_BY_ORDER * before.largestCoefficientGap &&
    after.meanProbabilityGap <= SHARE_LEFT_BY_ORDER * before.meanProbabilityGap
  );
}
