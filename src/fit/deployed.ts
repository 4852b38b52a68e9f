import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { isPositive } from "../goal/goal.js";
import { forEachInRow } from "../linalg/matrix.js";
import type { DeployedDistance } from "../model/summary.js";
import { LOSSES, type Problem, probabilities, rowLogit } from "../solver/problem.js";
import type { AlignedDeployed } from "./deployed-settings.js";

// Gaps in probability, over the training rows.
const NEGLIGIBLE_GAP = 0.005;
const LARGEST_MEAN_GAP = 0.02;
// Room for a solver that measures its gradient in float32, or by another norm.
const TOLERANCE_SLACK = 3;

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
  const stoppedEarly = !deployed.converged || couldHaveStoppedHere(problem, deployed);
  if (largest > NEGLIGIBLE_GAP && !(stoppedEarly && mean <= LARGEST_MEAN_GAP)) {
    const cause = stoppedEarly
      ? "Its solver stopped far from the optimum. Refit it with a larger max_iter, a smaller tol or scaled features, and check that these are its rows"
      : "Most likely it was trained on other rows, features, weights or settings. Give the table and matrix that it was " +
        `trained on, in the same order, and any sample_weight with ${option("weight")}`;
    throw new InputError("not-reproducible", `The deployed model cannot be reproduced: ${gaps}. ${cause}.`);
  }
  const advice = "Sets hold for the retrained model, and each record says whether the deployed one decides alike.";
  return { distance, warnings: [`The deployed model is near the optimum, not at it: ${gaps}. ${advice}`] };
}

function distanceBetween(problem: Problem, ours: Float64Array, theirs: Float64Array, threshold: number) {
  const retrained = probabilities(problem, problem.features, ours);
  const deployed = probabilities(problem, problem.features, theirs);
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

/** A loose fit and a fit to other rows can be equally far away. Only the loose one meets its solver's stopping rule. */
function couldHaveStoppedHere(problem: Problem, { coefficients, solver, tolerance }: AlignedDeployed): boolean {
  const gradient = gradientAt(problem, coefficients);
  const allowed = TOLERANCE_SLACK * tolerance;
  if (solver === "liblinear") {
    return lengthOf(gradient) <= allowed * lengthOf(gradientAt(problem, new Float64Array(coefficients.length)));
  }
  const { labels, weights, classWeights } = problem;
  return (
    largestOf(gradient) <= allowed * weights.reduce((sum, weight, row) => sum + weight * classWeights[labels[row]], 0)
  );
}

function gradientAt(problem: Problem, coefficients: Float64Array): Float64Array {
  const { features, labels, weights, classWeights, l2 } = problem;
  const intercept = features.shape[1];
  const gradient = coefficients.map((value, at) => (at < intercept || problem.penalizeIntercept ? l2 * value : 0));
  const loss = LOSSES[problem.loss];
  labels.forEach((label, row) => {
    const example = loss.exampleOf(label, weights[row] * classWeights[label]);
    const residual = loss.derivativesAt(rowLogit(features, row, coefficients), example).slope;
    forEachInRow(features, row, (column, value) => {
      gradient[column] += residual * value;
    });
    gradient[intercept] += residual;
  });
  return gradient;
}

function lengthOf(vector: Float64Array): number {
  return Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
}

function largestOf(vector: Float64Array): number {
  return vector.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
}
