// A goal's cases in the solver's coordinates: the way from parameters to their logits, and back for a gradient.

import { runAlone, type Task } from "../linalg/lockstep.js";
import { forEachInRow, type Matrix } from "../linalg/matrix.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import type { Logits } from "../loss/loss.js";
import { givenCoefficients, placePoint } from "../solver/columns.js";
import { stackedMap } from "../solver/operators.js";
import { type Optimum, pointOf } from "../solver/optimum.js";
import { rowLogits } from "../solver/problem.js";
import type { GoalValue } from "./goal.js";

export interface PlacedCases {
  /** The search divides margins and influences by this, so that float32 can hold any query. */
  readonly scale: number;
  /** Each case as the rows are stored, with a last 1, or 0 for a contrast. A vector lasts only until the next is asked for. */
  readonly features: Iterable<Vector>;
  /** Where there is only one case: its features in the solver's coordinates, divided by `scale` to unit length. */
  readonly query?: Query;
  /** Every case's, one case after another. The parameters may be of either precision. */
  logitsAt(parameters: Vector): Logits;
  /** Sets `out`, in float32, to the direction in which the parameters lower the margin fastest, divided by `scale`. */
  descent(gradient: GoalValue["gradient"], out: Vector): void;
}

export type Query = Readonly<Record<"rough" | "exact", Vector>>;

/** The gradient in one case's logits, which are the last of its scores. */
const inLogits = (byScore: readonly number[], width: number): number[] => byScore.slice(-width);

export function* placeCases(optimum: Optimum, cases: Matrix, borrowed: BorrowedVectors): Task<PlacedCases> {
  return cases.shape[0] === 1 ? yield* placeOne(optimum, cases, borrowed) : placeMany(optimum, cases, borrowed);
}

/** The first of two cases less the second. Their last 1s cancel, so the intercept plays no part. */
export function placeContrast(optimum: Optimum, cases: Matrix, borrowed: BorrowedVectors): Task<PlacedCases> {
  const data = new Float64Array(cases.shape[1]);
  for (const [row, sign] of [1, -1].entries())
    forEachInRow(cases, row, (column, value) => (data[column] += sign * value));
  return placeOne(optimum, { shape: [1, data.length], data }, borrowed, 0);
}

/** One case is moved into the solver's coordinates once, and after that each use is a dot product. */
function* placeOne(optimum: Optimum, cases: Matrix, borrowed: BorrowedVectors, last = 1): Task<PlacedCases> {
  const { vectors: singles, loss } = optimum.rough.operators;
  const { features, unit, scale } = yield* pointOf(optimum, cases, 0, borrowed, last);
  const query = { exact: unit, rough: borrowed.take(singles, unit.values.length) };
  singles.copy(query.rough, unit);
  return {
    scale,
    features: [features],
    query,
    logitsAt(parameters) {
      const precision = parameters.values instanceof Float32Array ? "rough" : "exact";
      const { vectors } = optimum[precision].operators;
      return vectors.partsOf(parameters, loss.width).map((part) => vectors.dot(query[precision], part) * scale);
    },
    descent([gradient], out) {
      const parts = singles.partsOf(out, loss.width);
      for (const [at, slope] of inLogits(gradient, loss.width).entries()) singles.scale(parts[at], -slope, query.rough);
    },
  };
}

/** Many cases stay as they were given, and the parameters are moved to them. */
function placeMany(optimum: Optimum, cases: Matrix, borrowed: BorrowedVectors): PlacedCases {
  const { vectors, columns, loss } = optimum.exact.operators;
  const { columnMap, design } = optimum.stored;
  const rows = Array.from({ length: cases.shape[0] }, (_, row) => row);
  const [inSolver, asStored] = [borrowed.take(vectors, columns), borrowed.take(vectors, columns)];
  const [parts, point] = [vectors.partsOf(asStored, loss.width), borrowed.take(vectors, design.columns)];
  return {
    scale: 1,
    features: {
      *[Symbol.iterator]() {
        for (const row of rows) {
          vectors.clear(point);
          placePoint(columnMap, cases, row, point.values);
          yield point;
        }
      },
    },
    logitsAt(parameters) {
      vectors.copy(inSolver, parameters);
      runAlone(stackedMap(vectors, loss.width, optimum.transform.forward)(inSolver, asStored));
      const coefficients = givenCoefficients(columnMap, parts);
      return rows.flatMap((row) => rowLogits(cases, row, coefficients));
    },
    descent(gradient, out) {
      vectors.clear(asStored);
      for (const [at, { values }] of parts.entries()) {
        const weights = gradient.map((byScore) => -inLogits(byScore, loss.width)[at]);
        const data = new Float64Array(cases.shape[1]);
        for (const row of rows) forEachInRow(cases, row, (column, value) => (data[column] += weights[row] * value));
        const total = weights.reduce((sum, weight) => sum + weight);
        placePoint(columnMap, { shape: [1, data.length], data }, 0, values, total);
      }
      runAlone(stackedMap(vectors, loss.width, optimum.transform.backward)(asStored, inSolver));
      vectors.copy(out, inSolver);
    },
  };
}
