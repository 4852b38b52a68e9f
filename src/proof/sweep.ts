// One pass over the rows, which bounds each row's move given intervals for all the others.

import { BATCH_WIDTH, denseProduct, rowAddress } from "../linalg/dense.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Optimum } from "../solver/optimum.js";
import {
  DualBound,
  ENDS,
  firstTuning,
  improveMultiplier,
  type Level,
  type Scope,
  TUNING,
  tableOf,
} from "./dual-bound.js";
import { type Linearisation, rowMeasures, type SolvedPoint } from "./linearisation.js";
import { spreadNeighbours } from "./neighbours.js";
import { endOf, type RowTerms, rowTermsOf } from "./row-terms.js";

/** A row is tuned for each way that it can move. */
export const ROW_TUNING = 2 * TUNING;

/** A level that is supposed to hold. */
export interface Guess extends Level {
  /** Zeros before the first sweep. */
  readonly tuning: Float64Array;
  /** How many new multipliers to try for each row. */
  readonly tries: number;
}

export interface Sweep {
  readonly linearisation: Linearisation;
  readonly scope: Scope;
  readonly guesses: readonly Guess[];
  /** In strips. */
  readonly total: number;
}

/** A sweep is shared out in strips of this many rows. No more of the rows' shifts are ever held whole. */
export const STRIP = BATCH_WIDTH;

interface Row extends RowTerms {
  readonly row: number;
  readonly own: number;
  readonly isAllowed: boolean;
}

/** How far the row can move one way: kept, and changed. */
function endsOf(
  dual: DualBound,
  { size, tries }: Guess,
  point: SolvedPoint,
  terms: Row,
  tuning: Float64Array,
): number[] {
  const { row, own, isAllowed } = terms;
  let [kept, changed] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  const scoreAt = (multiplier: number, lastCutoff: number) => {
    const bound = dual.bound(point, size, multiplier, lastCutoff, row);
    const ifKept = endOf(terms, { sign: point.sign, own, multiplier, bound: bound.all }, false);
    const ifChanged = isAllowed ? endOf(terms, { sign: point.sign, own, multiplier, bound: bound.fewer }, true) : 0;
    [kept, changed] = [Math.min(kept, ifKept), Math.min(changed, ifChanged)];
    return { score: ifKept + ifChanged, cutoff: bound.cutoff, bound };
  };
  if (tuning[0] > 0) improveMultiplier(tuning, tries, scoreAt);
  else
    tuning.set(firstTuning(scoreAt(0, 0.1 * own).bound, size, (1 - own * terms.curvature) / Math.abs(terms.residual)));
  return [kept, changed];
}

/** Sets each image to the shifts of one row, from `first` on. */
function shiftsFrom(optimum: Optimum, { basis }: Linearisation, first: number, images: readonly Vector[]): void {
  if (basis.kind === "solved") {
    for (const [at, image] of images.entries()) spreadNeighbours(optimum, basis, first + at, image);
    return;
  }
  const { vectors, columns } = optimum.rough.operators;
  const operator = denseProduct(vectors.arena, basis.rows, "f32");
  const inputOf = (at: number): Vector => vectors.view(rowAddress(basis.rows, first + at), columns);
  operator.run(images.map((output, at) => ({ operator, input: inputOf(at), output })));
}

/** Reports, for each of these strips, every guess's new ends and then its tuning, row by row. */
export function* sweepEach(
  optimum: Optimum,
  { linearisation, scope, guesses }: Sweep,
  strips: Iterable<number>,
  report: (strip: number, values: Float64Array) => void,
): Task<void> {
  const { vectors, rows } = optimum.rough.operators;
  const { lengths, solveErrors, truncations } = rowMeasures(optimum, linearisation);
  const borrowed = new BorrowedVectors();
  try {
    const images = Array.from({ length: Math.min(STRIP, rows) }, () => borrowed.take(vectors, rows));
    const tables: DualBound[] = [];
    for (const strip of strips) {
      const [first, count] = [strip * STRIP, Math.min(STRIP, rows - strip * STRIP)];
      shiftsFrom(optimum, linearisation, first, images.slice(0, count));
      const members = images.slice(0, count).map(({ values }, at): Row => {
        const [row, own] = [first + at, values[first + at]];
        values[row] = 0;
        return {
          ...rowTermsOf(optimum, linearisation.logits, scope.action, row),
          row,
          own,
          isAllowed: scope.allowed[row] > 0,
        };
      });
      const values = new Float64Array(guesses.length * count * (ENDS + ROW_TUNING));
      for (const [index, guess] of guesses.entries()) {
        tables[index] ??= new DualBound(optimum, tableOf(optimum, linearisation, scope, guess), borrowed);
        const [ends, tuning] = partsOfStrip(values, index, count);
        tuning.set(guess.tuning.subarray(first * ROW_TUNING, (first + count) * ROW_TUNING));
        for (const [at, member] of members.entries()) {
          const [length, solveError, truncation] = [
            lengths[first + at],
            solveErrors[first + at],
            truncations[first + at],
          ];
          for (let way = 0; way < 2 && member.weight > 0; way++) {
            const point = { shifts: images[at], sign: 1 - 2 * way, length, solveError, truncation };
            const tuned = tuning.subarray((2 * at + way) * TUNING, (2 * at + way + 1) * TUNING);
            [ends[at * ENDS + way], ends[at * ENDS + 2 + way]] = endsOf(tables[index], guess, point, member, tuned);
          }
        }
        yield;
      }
      report(strip, values);
    }
  } finally {
    borrowed.release();
  }
}

/** One guess's ends and tuning, in what was reported for a strip of `count` rows. */
export function partsOfStrip(values: Float64Array, guess: number, count: number): [Float64Array, Float64Array] {
  const part = values.subarray(guess * count * (ENDS + ROW_TUNING), (guess + 1) * count * (ENDS + ROW_TUNING));
  return [part.subarray(0, count * ENDS), part.subarray(count * ENDS)];
}
