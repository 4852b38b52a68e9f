import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { isPositive } from "../goal/goal.js";
import type { DeployedDistance } from "../model/summary.js";
import { type Problem, probabilities } from "../solver/problem.js";
import type { AlignedDeployed } from "./deployed-settings.js";
import { couldHaveStoppedHere, largestOf, lengthOf } from "./deployed-stopping.js";

// Gaps in probability, over the training rows.
const NEGLIGIBLE_GAP = 0.005;
const LARGEST_MEAN_GAP = 0.02;
const SHARE_LEFT_BY_ORDER = 0.1;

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
    `(${mean.toPrecision(2)} on average), and ${disagreements} of ${problem.labels.length} training rows get the other label`;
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

function distanceBetween(problem: Problem, ours: Float64Array, theirs: Float64Array, threshold: number) {
  const retrained = probabilities(problem.features, ours);
  const deployed = probabilities(problem.features, theirs);
  const gaps = retrained.map((probability, row) => Math.abs(probability - deployed[row]));
  const differences = ours.map((value, at) => value - theirs[at]);
  const differs = (row: number) => isPositive(retrained[row], threshold) !== isPositive(deployed[row], threshold);
  return {
    relativeDistance: lengthOf(differences) / (lengthOf(ours) || 1),
    largestCoefficientGap: largestOf(differences),
    largestProbabilityGap: largestOf(gaps),
    meanProbabilityGap: gaps.reduce((sum, gap) => sum + gap, 0) / gaps.length,
    disagreements: gaps.reduce((count, _, row) => count + Number(differs(row)), 0),
  } satisfies DeployedDistance;
}

/** Whether ranking the deployed coefficients as ours are ranked closes nearly all of the gap. */
function differsOnlyInOrder(problem: Problem, ours: Float64Array, theirs: Float64Array, before: DeployedDistance) {
  const sorted = theirs.slice(0, -1).sort();
  const reordered = theirs.slice();
  [...sorted.keys()]
    .sort((left, right) => ours[left] - ours[right])
    .forEach((column, rank) => {
      reordered[column] = sorted[rank];
    });
  const after = distanceBetween(problem, ours, reordered, 0.5);
  // Any two fits of many coefficients have much the same quantiles, but not the same extremes.
  return (
    after.largestCoefficientGap <= SHARE_LEFT_BY_ORDER * before.largestCoefficientGap &&
    after.meanProbabilityGap <= SHARE_LEFT_BY_ORDER * before.meanProbabilityGap
  );
}
