import { InputError } from "../errors.js";
import { detectNumberFormat, parseNumber } from "../table/numbers.js";
import { placeOf, type Table } from "../table/table.js";
import { shown } from "./fit-checks.js";
import { storedColumn } from "./model-cells.js";

const LARGEST_WEIGHT = 1e12;

export function readWeights(table: Table, column: string | undefined): Float64Array {
  if (column === undefined) return new Float64Array(table.length).fill(1);
  const cells = storedColumn(table, column);
  const areNumbers = cells.every((cell) => parseNumber(cell) !== undefined);
  const format = areNumbers ? detectNumberFormat(table, column) : undefined;
  const weights = Float64Array.from(cells, (cell) => parseNumber(cell, format) ?? Number.NaN);
  const row = weights.findIndex((weight) => !(weight >= 0 && weight <= LARGEST_WEIGHT));
  if (row === -1) return weights;
  throw new InputError(
    "bad-value",
    `${placeOf(table, row)}: the weight in column ${shown(column)} is ${shown(cells[row] ?? "")}. ` +
      `A weight must be a number from 0 to ${LARGEST_WEIGHT.toExponential()}.`,
  );
}

/** Each class's total weight, which must not be zero. */
export function classTotals(labels: Uint8Array, weights: Float64Array, classes: readonly [string, string]) {
  const totals: [number, number] = [0, 0];
  for (let row = 0; row < labels.length; row++) totals[labels[row]] += weights[row];
  const empty = totals.indexOf(0);
  if (empty === -1) return totals;
  throw new InputError(
    "bad-labels",
    `No row labelled ${shown(classes[empty])} has a weight above 0. The model needs rows of both classes.`,
  );
}

/** As scikit-learn does it: the two classes weigh the same, and the total weight is unchanged. */
export function balancedWeights([negative, positive]: readonly [number, number]): [number, number] {
  return [(negative + positive) / (2 * negative), (negative + positive) / (2 * positive)];
}
