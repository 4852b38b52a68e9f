// Where scikit-learn's solvers stop, and so whether given coefficients can be their answer to a problem.

import { forEachInRow } from "../linalg/matrix.js";
import { logistic } from "../loss/logistic.js";
import { type Problem, rowLogits, taskOf } from "../solver/problem.js";
import { type AlignedDeployed, otherReadings } from "./deployed-settings.js";

// Room for a solver that measures its gradient in float32, or by another norm.
const TOLERANCE_SLACK = 3;
// A gradient this many times smaller is no accident, even where a solver gave up short of its tolerance.
const DECISIVE_RATIO = 100;

/** The settings as stated, unless the coefficients clearly solve the problem of another reading. */
export function likeliestReading(
  stated: AlignedDeployed,
  labels: Problem["labels"],
  problemOf: (reading: AlignedDeployed) => Problem,
): AlignedDeployed {
  const readings = [stated, ...otherReadings(stated, labels)];
  const misfits = readings.map((reading) => lengthOf(gradientAt(problemOf(reading), reading.coefficients)));
  const least = Math.min(...misfits);
  if (!(least < misfits[0])) return stated;
  const best = readings[misfits.indexOf(least)];
  const stops = (reading: AlignedDeployed) => couldHaveStoppedHere(problemOf(reading), reading);
  return DECISIVE_RATIO * least <= misfits[0] || (stops(best) && !stops(stated)) ? best : stated;
}

/** A loose fit and a fit to other rows can be equally far away. Only the loose one meets its solver's stopping rule. */
export function couldHaveStoppedHere(problem: Problem, { coefficients, solver, tolerance }: AlignedDeployed): boolean {
  const gradient = gradientAt(problem, coefficients);
  const allowed = TOLERANCE_SLACK * tolerance;
  if (solver === "liblinear") {
    return lengthOf(gradient) <= allowed * lengthOf(gradientAt(problem, new Float64Array(coefficients.length)));
  }
  if (solver === "sag" || solver === "saga") {
    const sizes = partsOf(problem, coefficients).map((part) => largestOf(part.subarray(0, -1)));
    const [change, ratios] = [allowed * Math.max(...sizes), gradientsPerChange(problem, solver)];
    return partsOf(problem, gradient).every((part) =>
      ratios.every((ratio, column) => Math.abs(part[column]) <= ratio * change),
    );
  }
  const { labels, weights, classWeights } = problem;
  return (
    largestOf(gradient) <= allowed * weights.reduce((sum, weight, row) => sum + weight * classWeights[labels[row]], 0)
  );
}

/**
 * sag and saga stop once a pass over the rows changes no coefficient by more than tol times the largest. They ignore
 * the intercept. A pass moves a coefficient by its gradient times the step size, but hardly past the optimum, which
 * is the gradient over the curvature away. So its gradient is about its change times (1 / step + curvature), or less.
 */
function gradientsPerChange(problem: Problem, solver: "sag" | "saga"): Float64Array {
  const { features, labels, weights, classWeights, l2 } = problem;
  // Their step size assumes the largest curvature that a row of weight 1 can have.
  const steepest = logistic.derivativesAt(0, logistic.signedWeightOf(1, 1)).curvature;
  const curvatures = new Float64Array(features.shape[1]).fill(l2);
  let longestRow = 0;
  labels.forEach((label, row) => {
    let squares = 1;
    forEachInRow(features, row, (column, value) => {
      squares += value * value;
      curvatures[column] += steepest * weights[row] * classWeights[label] * value * value;
    });
    longestRow = Math.max(longestRow, squares);
  });
  const smoothness = steepest * longestRow + l2 / labels.length;
  const inverseStep = solver === "sag" ? smoothness : 2 * smoothness + Math.min(2 * l2, smoothness);
  return curvatures.map((curvature) => inverseStep + curvature);
}

/** Each logit's coefficients and intercept, as views. */
export function partsOf({ features }: Problem, coefficients: Float64Array): Float64Array[] {
  const size = features.shape[1] + 1;
  return Array.from({ length: coefficients.length / size }, (_, at) =>
    coefficients.subarray(at * size, (at + 1) * size),
  );
}

function gradientAt(problem: Problem, coefficients: Float64Array): Float64Array {
  const { features, labels, weights, classWeights, l2 } = problem;
  const [{ loss, predict }, intercept] = [taskOf(problem), features.shape[1]];
  const gradient = coefficients.map((value) => l2 * value);
  const parts = partsOf(problem, gradient);
  if (!problem.penalizeIntercept) for (const part of parts) part[intercept] = 0;
  // Of two classes, only the second has a logit.
  const first = classWeights.length - loss.width;
  labels.forEach((label, row) => {
    const { probabilities = [] } = predict(rowLogits(features, row, coefficients), 0.5);
    parts.forEach((part, at) => {
      const residual = weights[row] * classWeights[label] * (probabilities[first + at] - Number(label === first + at));
      forEachInRow(features, row, (column, value) => {
        part[column] += residual * value;
      });
      part[intercept] += residual;
    });
  });
  return gradient;
}

export function lengthOf(vector: Float64Array): number {
  return Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
}

export function largestOf(vector: Float64Array): number {
  return vector.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
}
