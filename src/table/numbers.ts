import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { counted } from "../base/wording.js";
import { cellText, isGap } from "./cells.js";
import { aboutCell, isColumnOf } from "./column-kind.js";
import type { Table } from "./table.js";

export type DecimalMark = "." | ",";

/** How a column writes its numbers. Plain JSON, so that a recipe can save it. */
export interface NumberFormat {
  readonly decimalMark: DecimalMark;
}

const INTEGER = /^[+-]?\d+$/;
// The common case, kept quick: a point that cannot be a thousands separator.
const PLAIN_DECIMAL = /^[+-]?(?:\d+\.(?:\d{1,2}|\d{4,})|0\.\d+)$/;
const FULL_WIDTH = /[！-～]+/g;
const LONGEST_NUMBER = 64;
const CURRENCY = /^(?:US|R)?\p{Sc}\s?|\s?\p{Sc}$|^(?:USD|EUR|GBP|CHF)\s?|\s?(?:USD|EUR|GBP|CHF)$/u;
// The second way of grouping with commas is India's: 12,34,567.
const DIGITS = {
  ".": /^(?:\d*|[1-9]\d{0,2}(?:[,\s'’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:e[+-]?\d+)?$/i,
  ",": /^(?:\d*|[1-9]\d{0,2}(?:[.\s'’]\d{3})+)(?:,\d+)?(?:e[+-]?\d+)?$/i,
};
const GROUPING = { ".": /[,\s'’]/g, ",": /[.\s'’]/g };

/** Takes off a sign, accountants' brackets, a currency and a percent sign. */
function undress(text: string): { digits: string; sign: number; divisor: number } {
  const bare = text.replace(/[−–]/g, "-").replace(CURRENCY, "");
  const negative = /^\((.+)\)$|^-(.+)$|^(.+)-$/.exec(bare);
  const unsigned = negative ? (negative[1] ?? negative[2] ?? negative[3]) : bare.replace(/^\+/, "");
  const digits = unsigned.replace(CURRENCY, "").replace(/\s?%$/, "");
  return { digits, sign: negative ? -1 : 1, divisor: unsigned.endsWith("%") ? 100 : 1 };
}

function readWithMark(text: string, mark: DecimalMark): number | undefined {
  if (text.length > LONGEST_NUMBER || !/[\d０-９]/.test(text)) return undefined;
  const { digits, sign, divisor } = undress(text.replace(FULL_WIDTH, (run) => run.normalize("NFKC")));
  if (!DIGITS[mark].test(digits)) return undefined;
  const value = (sign * Number(digits.replace(GROUPING[mark], "").replace(",", "."))) / divisor;
  return Number.isFinite(value) ? value : undefined;
}

/**
 * A cell's value: NaN if it is missing, and undefined if it is not a finite number.
 * The format settles cells such as "1,234"; one that can be read only one way is read that way.
 */
export function parseNumber(cell: unknown, format: NumberFormat = { decimalMark: "." }): number | undefined {
  if (typeof cell === "number") return Math.abs(cell) === Number.POSITIVE_INFINITY ? undefined : cell;
  if (typeof cell === "bigint") return Number(cell);
  if (typeof cell !== "string") return isGap(cell) ? Number.NaN : undefined;
  const text = cell.trim();
  if (text.length <= LONGEST_NUMBER && (INTEGER.test(text) || PLAIN_DECIMAL.test(text))) return Number(text);
  const value = readWithMark(text, format.decimalMark) ?? readWithMark(text, format.decimalMark === "." ? "," : ".");
  return value ?? (isGap(text) ? Number.NaN : undefined);
}

/** What one cell shows: the only mark it can have, "either" when the mark changes its value, or "plain" when not. */
export function markShownBy(cell: unknown): DecimalMark | "either" | "plain" | "gap" | "other" {
  if (typeof cell !== "string") {
    const value = parseNumber(cell);
    if (value === undefined) return "other";
    return Number.isNaN(value) ? "gap" : "plain";
  }
  const text = cell.trim();
  if (text.length <= LONGEST_NUMBER && INTEGER.test(text)) return "plain";
  if (text.length <= LONGEST_NUMBER && PLAIN_DECIMAL.test(text)) return ".";
  const [withPoint, withComma] = [readWithMark(text, "."), readWithMark(text, ",")];
  if (withPoint === undefined && withComma === undefined) return isGap(text) ? "gap" : "other";
  if (withPoint === undefined) return ",";
  if (withComma === undefined) return ".";
  return withPoint === withComma ? "plain" : "either";
}

/**
 * The format of a column of numbers, or undefined if it holds something else or nothing.
 * `known` settles a column that reads both ways, where its file does not.
 */
export function detectNumberFormat(table: Table, column: string, known?: NumberFormat): NumberFormat | undefined {
  const firstRows = new Map<ReturnType<typeof markShownBy>, number>();
  const isNumber = (cell: unknown, row: number) => {
    const shown = markShownBy(cell);
    if (!firstRows.has(shown)) firstRows.set(shown, row);
    return shown !== "other";
  };
  if (!isColumnOf("number", table, column, isNumber)) return undefined;
  const [either, point, comma] = (["either", ".", ","] as const).map((kind) => firstRows.get(kind));
  if ((point === undefined) !== (comma === undefined)) return { decimalMark: point === undefined ? "," : "." };
  if (either === undefined) return { decimalMark: table.source?.decimalMark ?? "." };
  const decimalMark = table.source ? (table.source.decimalMark ?? known?.decimalMark) : (known?.decimalMark ?? ".");
  if (decimalMark !== undefined && point === undefined) return { decimalMark };
  throw new InputError(
    "ambiguous-file",
    `${aboutCell(table, column, either)} could have a decimal mark or a thousands separator, and the other numbers do not settle which. ` +
      "Save the column with one decimal mark and no thousands separators, or with two or four decimal places.",
  );
}

const LIST_NUMBER = /^"?([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"?$/i;

/** The numbers in a list as JSON, Python or NumPy writes it, or undefined if the cell is no such list. */
export function parseList(cell: unknown): number[] | undefined {
  const text = cellText(cell).trim();
  if (!text.startsWith("[") || !text.endsWith("]")) return undefined;
  const items = text
    .slice(1, -1)
    .trim()
    .split(/[,\s]+/);
  const numbers = items.map((item) => Number(LIST_NUMBER.exec(item)?.[1]));
  return numbers.every(Number.isFinite) ? numbers : undefined;
}

/** How many numbers each cell holds in a column of lists, or undefined if it holds something else or nothing. */
export function detectListLength(table: Table, column: string): number | undefined {
  const firstRows = new Map<number, number>();
  const isList = (cell: unknown, row: number) => {
    const length = parseList(cell)?.length;
    if (length !== undefined && !firstRows.has(length)) firstRows.set(length, row);
    return length !== undefined;
  };
  if (!isColumnOf("list of numbers", table, column, isList)) return undefined;
  const [[length], other] = firstRows;
  if (!other) return length;
  throw new InputError(
    "bad-value",
    `${aboutCell(table, column, other[1])} has ${counted(other[0], "number")}, but the lists above it have ${length}. ` +
      `Make them equally long, or give the column to ${option("categorical")} or ${option("ignore")}.`,
  );
}
