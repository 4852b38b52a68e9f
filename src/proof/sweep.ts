// One pass over the rows, which bounds each row's move given intervals for all the others.

import { BATCH_WIDTH, denseProduct, rowAddress } from "../linalg/dense.js";
import type { Task } from "../linalg/lockstep.js";
import { BorrowedVectors, type Vector } from "../linalg/vectors.js";
import type { Optimum } from "../solver/optimum.js";
import { type Frame, type Heading, rowMeasures } from "./frame.js";
import { spreadNeighbours } from "./neighbours.js";
import { ENDS, firstTuning, improvePrice, Pushes, type Rung, type Scope, TUNING, tableOf } from "./pushes.js";
import { endOf, type RowTerms, rowTermsOf } from "./row-terms.js";

/** A row is tuned for each way that it can move. */
export const ROW_TUNING = 2 * TUNING;

/** A rung that is supposed to hold. */
export interface Guess extends Rung {
  /** Zeros before the first sweep. */
  readonly tuning: Float64Array;
  /** How many new prices to try for each row. */
  readonly tries: number;
}

export interface Sweep {
  readonly frame: Frame;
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
function endsOf(pushes: Pushes, { size, tries }: Guess, heading: Heading, terms: Row, tuning: Float64Array): number[] {
  const { row, own, isAllowed } = terms;
  let [kept, changed] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  const scoreAt = (price: number, lastBar: number) => {
    const reach = pushes.reach(heading, size, price, lastBar, row);
    const ifKept = endOf(terms, { sign: heading.sign, own, price, reach: reach.all }, false);
    const ifChanged = isAllowed ? endOf(terms, { sign: heading.sign, own, price, reach: reach.fewer }, true) : 0;
    [kept, changed] = [Math.min(kept, ifKept), Math.min(changed, ifChanged)];
    return { score: ifKept + ifChanged, bar: reach.bar, reach };
  };
  if (tuning[0] > 0) improvePrice(tuning, tries, scoreAt);
  else tuning.set(firstTuning(scoreAt(0, 0.1 * own).reach, size, (1 - own * terms.curvature) / Math.abs(terms.pull)));
  return [kept, changed];
}

/** Sets each image to the shifts of one row, from `first` on. */
function shiftsFrom(optimum: Optimum, { basis }: Frame, first: number, images: readonly Vector[]): void {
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
  { frame, scope, guesses }: Sweep,
  strips: Iterable<number>,
  report: (strip: number, values: Float64Array) => void,
): Task<void> {
  const { vectors, rows } = optimum.rough.operators;
  const { lengths, residuals, blurs } = rowMeasures(optimum, frame);
  const borrowed = new BorrowedVectors();
  try {
    const images = Array.from({ length: Math.min(STRIP, rows) }, () => borrowed.take(vectors, rows));
    const tables: Pushes[] = [];
    for (const strip of strips) {
      const [first, count] = [strip * STRIP, Math.min(STRIP, rows - strip * STRIP)];
      shiftsFrom(optimum, frame, first, images.slice(0, count));
      const members = images.slice(0, count).map(({ values }, at): Row => {
        const [row, own] = [first + at, values[first + at]];
        values[row] = 0;
        return { ...rowTermsOf(optimum, frame.logits, scope.action, row), row, own, isAllowed: scope.allowed[row] > 0 };
      });
      const values = new Float64Array(guesses.length * count * (ENDS + ROW_TUNING));
      for (const [index, guess] of guesses.entries()) {
        tables[index] ??= new Pushes(optimum, tableOf(optimum, frame, scope, guess), borrowed);
        const [ends, tuning] = partsOfStrip(values, index, count);
        tuning.set(guess.tuning.subarray(first * ROW_TUNING, (first + count) * ROW_TUNING));
        for (const [at, member] of members.entries()) {
          const [length, residual, blur] = [lengths[first + at], residuals[first + at], blurs[first + at]];
          for (let way = 0; way < 2 && member.weight > 0; way++) {
            const heading = { shifts: images[at], sign: 1 - 2 * way, length, residual, blur };
            const tuned = tuning.subarray((2 * at + way) * TUNING, (2 * at + way + 1) * TUNING);
            [ends[at * ENDS + way], ends[at * ENDS + 2 + way]] = endsOf(tables[index], guess, heading, member, tuned);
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
