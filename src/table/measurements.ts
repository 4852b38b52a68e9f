// The labels of a regression.

import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { counted } from "../base/wording.js";
import { cellText, quoted } from "./cells.js";
import { detectNumberFormat, parseNumber } from "./numbers.js";
import { placeOf, storedColumn, type Table } from "./table.js";

/** Squares of sums of these stay finite, and above zero. */
const [LARGEST, LEAST_RANGE] = [1e100, 1e-100];

/** Each row's label as a number. They must vary among the rows that have weight. */
export function readMeasurements(table: Table, column: string, weights: Float64Array): Float64Array {
  const cells = storedColumn(table, column);
  const faulty = [...cells.keys()].filter((row) => !(Math.abs(parseNumber(cells[row]) ?? Number.NaN) <= LARGEST));
  if (faulty.length > 0) {
    const [row, text] = [faulty[0], cellText(cells[faulty[0]]).trim()];
    const value = parseNumber(cells[row]);
    const fault = Number.isNaN(value)
      ? `is missing${text && ` (${quoted(text)})`}`
      : `is ${quoted(text)}, which is ${value === undefined ? "not a number" : `beyond ±${LARGEST}`}`;
    const others =
      faulty.length > 1 ? ` That is the first of ${counted(faulty.length, "row")} with no usable number.` : "";
    const wayOut =
      value === undefined && faulty.length > cells.length / 2
        ? `If the labels are classes, leave out ${option("regression")}.`
        : "A regression needs a number in every row: mend the cell, or delete the row.";
    throw new InputError(
      "bad-labels",
      `${placeOf(table, row)}: the label in column ${quoted(column)} ${fault}.${others} ${wayOut}`,
    );
  }
  const format = detectNumberFormat(table, column);
  // Adding 0 turns −0 into 0, so that the two give one hash.
  const labels = Float64Array.from(cells, (cell) => (parseNumber(cell, format) as number) + 0);
  const kept = labels.filter((_, row) => weights[row] > 0);
  if (kept.some((label) => Math.abs(label - kept[0]) > LEAST_RANGE)) return labels;
  const subject = `Column ${quoted(column)}${table.source ? ` of ${table.source.name}` : ""}`;
  const where = kept.length < labels.length ? " in the rows of weight above 0" : "";
  throw new InputError(
    "bad-labels",
    `${subject} has ${kept.length > 0 ? `only the value ${kept[0]}` : "no value"}${where}, so there is nothing to predict.`,
  );
}

/** A test file's labels, undefined where there is none. They are only compared with, so a stray word is no error. */
export function testMeasurements(table: Table, column: string): (number | undefined)[] {
  const cells = storedColumn(table, column);
  const isNumber = (cell: unknown): boolean => Number.isFinite(parseNumber(cell));
  const numbers = cells.map((cell) => ({ [column]: isNumber(cell) ? cell : null }));
  const format = detectNumberFormat(Object.assign(numbers, { source: table.source }), column);
  return cells.map((cell) => (isNumber(cell) ? parseNumber(cell, format) : undefined));
}
