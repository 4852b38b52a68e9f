import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { isGap, quoted } from "./cells.js";
import { cellOf, placeOf, type Table } from "./table.js";

const MISTAKE_SHARE = 0.05;
/** More odd cells than that share are still mistakes if they are a few words again and again, such as "inf". */
const FEW_ODD_WORDS = 3;
/** So few values may as well be codes. */
const FEW_VALUES = 10;

/** A cell's place and content, as the subject of a sentence. */
export function aboutCell(table: Table, column: string, row: number): string {
  return `${placeOf(table, row)}: ${quoted(cellOf(table[row], column))} in column ${quoted(column)}`;
}

/**
 * Whether every cell that is no gap `fits` a kind, and there is one. A column that only a few odd cells keep from
 * being of that kind is refused, since it would become categories.
 */
export function isColumnOf(
  kind: "number" | "date" | "list of numbers",
  table: Table,
  column: string,
  fits: (cell: unknown, row: number) => boolean,
): boolean {
  const [values, oddWords] = [new Set<unknown>(), new Set<unknown>()];
  let [fitting, odd, firstOdd] = [0, 0, -1];
  for (let row = 0; row < table.length; row++) {
    const cell = cellOf(table[row], column);
    if (!oddWords.has(cell)) {
      if (isGap(cell)) continue;
      if (fits(cell, row)) {
        fitting++;
        if (values.size <= FEW_VALUES) values.add(cell);
        continue;
      }
      oddWords.add(cell);
    }
    if (odd++ === 0) firstOdd = row;
    if (odd > table.length * MISTAKE_SHARE && oddWords.size > FEW_ODD_WORDS) return false;
  }
  if (odd === 0) return fitting > 0;
  const areRare = odd <= fitting * MISTAKE_SHARE;
  const areMistakes =
    values.size > FEW_VALUES ? areRare || oddWords.size <= FEW_ODD_WORDS : areRare && kind !== "number";
  if (!areMistakes) return false;
  throw new InputError(
    "bad-value",
    `${aboutCell(table, column, firstOdd)} is not a ${kind}, though ${areRare ? "nearly all" : "much"} of that column is. ` +
      `Mend or empty such cells, or give the column to ${option("categorical")} or ${option("ignore")}.`,
  );
}
