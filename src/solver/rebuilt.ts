// The problem that a second `fit` would pose after an edit, as a view of the stored one. Its features are the stored
// rows with columns and rows rescaled, so its products join the same batches, and the trained model is a close start.

import { Memo } from "../base/memo.js";
import {
  applyRefit,
  type FittedStatistics,
  missingIn,
  type Refit,
  refitWithout,
  rescaledLengths,
} from "../features/refit.js";
import type { BothWays, LinearMap, Products, Task } from "../linalg/lockstep.js";
import type { BorrowedVectors, Vector } from "../linalg/vectors.js";
import { type Operators, stackedMap } from "./operators.js";
import type { Optimum, Trained } from "./optimum.js";
import { balancedWeights, type Edit, newLabel, taskOf } from "./problem.js";

/** What a second `fit` takes from the edited rows, beside the coefficients. It is plain data. */
export interface Rebuilding {
  readonly statistics?: FittedStatistics;
  /** With balanced class weights, each class's total weight before the edit. */
  readonly classTotals?: readonly number[];
  /** Whether the threshold is the one with the best F1 on the training rows. */
  readonly tunesThreshold?: boolean;
}

/** Past this, as when an outlier goes, the stored values have lost too many of the digits that now matter. */
const MOST_STRETCH = 1e3;
/** Within this share of their old scale, columns leave the stored float32 Hessian a good stand-in. */
const NEAR = 0.2;

const viewOf = (optimum: Optimum, changes: Partial<Optimum>): Optimum =>
  Object.assign(Object.create(optimum), { memo: new Memo() }, changes);

/**
 * The same rows, none of them changed yet, under the class weights that balance them after the edit. Only the sample
 * weights in the precision of `like` are reweighted.
 */
export function rebalanced(
  optimum: Optimum,
  before: Rebuilding["classTotals"],
  edit: Edit,
  like: Pick<Trained, "sampleWeights" | "relabelledWeights">,
): Optimum {
  if (!before) return optimum;
  const { labels, weights } = optimum;
  const { remove = [], relabel = [] } = edit;
  const classTotals = [...before];
  for (const row of [...remove, ...relabel]) classTotals[labels[row]] -= weights[row];
  for (const row of relabel) classTotals[newLabel(optimum, edit, row)] += weights[row];
  const precision = optimum.trainedLike(like.sampleWeights) === optimum.rough ? "rough" : "exact";
  const classWeights = balancedWeights(classTotals);
  const task = taskOf({ ...optimum.taskRows, classWeights });
  const view = viewOf(optimum, {
    classTotals,
    task,
    stored: { ...optimum.stored, task: task.spec },
    [precision]: {
      ...optimum[precision],
      sampleWeights: like.sampleWeights,
      relabelledWeights: like.relabelledWeights,
    },
  });
  const { loss } = task;
  const factors = classWeights.map((weight) => weight / optimum.stored.meanWeight);
  const [own, other] = [like.sampleWeights.values, like.relabelledWeights.values];
  for (let row = 0; row < labels.length; row++) {
    const label = labels[row];
    loss.setSampleWeight(own, row, label, weights[row] * factors[label]);
    if (other !== own) loss.setSampleWeight(other, row, 1 - label, weights[row] * factors[1 - label]);
  }
  return view;
}

/** The view to retrain in, in float64. The edit has still to be applied to its sample weights. */
export function rebuiltOptimum(
  stored: Optimum,
  rebuilding: Rebuilding,
  edit: Edit,
  borrowed: BorrowedVectors,
): Optimum {
  const { statistics, classTotals } = rebuilding;
  const { vectors, rows } = stored.exact.operators;
  const sampleWeights = classTotals ? borrowed.take(vectors, rows) : stored.exact.sampleWeights;
  const optimum = rebalanced(stored, classTotals, edit, { sampleWeights, relabelledWeights: sampleWeights });
  return statistics && edit.remove?.length ? rescaled(optimum, statistics, edit.remove, borrowed) : optimum;
}

function rescaled(
  optimum: Optimum,
  statistics: FittedStatistics,
  removed: readonly number[],
  borrowed: BorrowedVectors,
) {
  const { design, columnMap } = optimum.stored;
  const { operators } = optimum.exact;
  const { vectors, loss } = operators;
  const { places } = columnMap;
  const refit = refitWithout(statistics, removed);
  const columns = borrowed.take(vectors, design.columns);
  for (let column = 0; column < places.length; column++) columns.values[places[column]] = refit.factors[column] ?? 1;
  const numbers = refit.numbers.map((each) => ({
    ...each,
    column: places[each.column],
    flag: each.flag === undefined ? undefined : places[each.flag],
  }));

  const { words } = statistics;
  const lengths =
    words && (refit.normalises || words.counts) ? rescaledLengths(words.features, refit.factors) : undefined;
  const rows = refit.normalises ? borrowed.take(vectors, design.rows) : undefined;
  for (let row = 0; rows && lengths && row < lengths.length; row++) rows.values[row] = lengths[row] && 1 / lengths[row];

  const raw = rescaledProducts(optimum, { columns, numbers, rows });
  const through = (first: LinearMap, second: LinearMap): LinearMap =>
    function* (input, output) {
      const between = vectors.takeUncleared(design.columns);
      try {
        yield* first(input, between);
        yield* second(between, output);
      } finally {
        vectors.release(between);
      }
    };
  const [forward, backward] = [
    through(optimum.transform.forward, raw.forward),
    through(raw.backward, optimum.transform.backward),
  ].map((map) => stackedMap(vectors, loss.width, map));
  const roundTrip: Products["roundTrip"] = function* (input, output, { weights, image }) {
    const weighted = vectors.takeUncleared(design.rows);
    try {
      yield* forward(input, image);
      vectors.multiply(weighted, weights, image);
      yield* backward(weighted, output);
    } finally {
      vectors.release(weighted);
    }
  };

  const factorOf = ({ column }: { column: number }): number => columns.values[column];
  const stretch = numbers.reduce(
    (sum, { shift }) => sum + 2 * Math.abs(shift),
    Math.max(rows ? Math.SQRT2 : 1, ...numbers.map(factorOf)),
  );
  const isNear = numbers.every((each) => Math.abs((factorOf(each) || 1) - 1) + Math.abs(each.shift) < NEAR);
  const inStoredOrder = { ...refit, factors: columns.values as Float64Array, numbers };
  return viewOf(optimum, {
    raw,
    exact: { ...optimum.exact, operators: { ...operators, forward, backward, roundTrip } },
    helper: isNear ? rescaledHelper(optimum, columns, borrowed) : undefined,
    rescaling: {
      refit,
      stretch,
      added: rows ? undefined : lengths,
      isFar: !(stretch < MOST_STRETCH),
      materialise: (features) =>
        applyRefit(inStoredOrder, {
          features,
          numbers: statistics.numbers.map(({ values }) => missingIn(values, removed)),
        }),
    },
  });
}

/** Products with diag(rows) · X · diag(columns), where the numbers are also shifted and the last column stays 1. */
function rescaledProducts(
  { raw, exact }: Optimum,
  { columns, numbers, rows }: { columns: Vector; numbers: Refit["numbers"]; rows?: Vector },
): BothWays {
  const { vectors } = exact.operators;
  const last = columns.values.length - 1;
  return {
    *forward(input, output) {
      const scaled = vectors.takeUncleared(last + 1);
      try {
        vectors.multiply(scaled, columns, input);
        for (const { column, flag, shift } of numbers) {
          scaled.values[last] += shift * input.values[column];
          if (flag !== undefined) scaled.values[flag] -= shift * input.values[column];
        }
        const intercept = scaled.values[last];
        if (rows) scaled.values[last] = 0;
        yield* raw.forward(scaled, output);
        const logits = output.values;
        for (let row = 0; rows && row < logits.length; row++) logits[row] = logits[row] * rows.values[row] + intercept;
      } finally {
        vectors.release(scaled);
      }
    },
    *backward(input, output) {
      const scaled = rows && vectors.takeUncleared(rows.values.length);
      try {
        if (rows && scaled) vectors.multiply(scaled, rows, input);
        yield* raw.backward(scaled ?? input, output);
        const sums = output.values;
        if (rows) sums[last] = 0;
        for (let row = 0; rows && row < rows.values.length; row++) sums[last] += input.values[row];
        vectors.multiply(output, columns, output);
        for (const { column, flag, shift } of numbers)
          sums[column] += shift * (sums[last] - (flag === undefined ? 0 : sums[flag]));
      } finally {
        if (scaled) vectors.release(scaled);
      }
    },
  };
}

/** A helper only proposes steps, so it may leave out all but the words that come and go, and their factors. */
function rescaledHelper(
  { helper, stored }: Optimum,
  columns: Vector,
  borrowed: BorrowedVectors,
): Operators | undefined {
  if (!helper || stored.coordinates.kind === "whitening") return helper;
  const { vectors, loss } = helper;
  const factors = borrowed.take(vectors, helper.columns);
  for (const part of vectors.partsOf(factors, loss.width)) vectors.copy(part, columns);
  function* entering(input: Vector, product: (scaled: Vector) => Task<void>): Task<void> {
    const scaled = vectors.takeUncleared(factors.values.length);
    try {
      vectors.multiply(scaled, factors, input);
      yield* product(scaled);
    } finally {
      vectors.release(scaled);
    }
  }
  return {
    ...helper,
    forward: (input, output) => entering(input, (scaled) => helper.forward(scaled, output)),
    *backward(input, output) {
      yield* helper.backward(input, output);
      vectors.multiply(output, factors, output);
    },
    *roundTrip(input, output, through) {
      yield* entering(input, (scaled) => helper.roundTrip(scaled, output, through));
      vectors.multiply(output, factors, output);
    },
  };
}
