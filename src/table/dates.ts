import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { isGap } from "./cells.js";
import { aboutCell, isColumnOf } from "./column-kind.js";
import { placeOf, type Table } from "./table.js";

/** How a column writes dates such as 01/02/2024. Plain JSON, so that a recipe can save it. */
export interface DateFormat {
  /** "ymd" is a column that has only dates which read one way, such as 2024-02-01 or 1 Feb 2024. */
  readonly order: "ymd" | "dmy" | "mdy";
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const LONGEST_DATE = 64;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /;
const TIME = /(?:t|,? )(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$/;
const YEAR_FIRST = /^(\d{4})([-/.])(\d{1,2}|[a-z]{3,9})\2(\d{1,2})$/;
const YEAR_LAST = /^(\d{1,2})([-/]|\. ?)(\d{1,2})\2(\d{4}|\d\d)$/;
const DAY_THEN_NAME = /^(\d{1,2})(?:st|nd|rd|th|\.)?[- /]?([a-z]{3,9})\.?,?[- /]?(\d{4}|\d\d)$/;
const NAME_THEN_DAY = /^([a-z]{3,9})\.?[- ](\d{1,2})(?:st|nd|rd|th)?,?[- ](\d{4}|\d\d)$/;

function startOfDay(year: string, month: string, day: string): number | undefined {
  const monthIndex = /\d/.test(month) ? Number(month) - 1 : MONTHS.findIndex((name) => name.startsWith(month));
  // Two-digit years turn at 69, as in POSIX.
  const century = year.length === 4 ? 0 : Number(year) < 69 ? 2000 : 1900;
  const date = new Date(0);
  date.setUTCFullYear(century + Number(year), monthIndex, Number(day));
  return date.getUTCMonth() === monthIndex && date.getUTCDate() === Number(day) ? date.getTime() : undefined;
}

function readDay(text: string, order: "dmy" | "mdy"): number | undefined {
  let parts = YEAR_FIRST.exec(text);
  if (parts) return startOfDay(parts[1], parts[3], parts[4]);
  parts = DAY_THEN_NAME.exec(text);
  if (parts) return startOfDay(parts[3], parts[2], parts[1]);
  parts = NAME_THEN_DAY.exec(text);
  if (parts) return startOfDay(parts[3], parts[1], parts[2]);
  parts = YEAR_LAST.exec(text);
  if (!parts) return undefined;
  // Nobody who writes dates with full stops puts the month first.
  const isDayFirst = order === "dmy" || parts[2].startsWith(".");
  return isDayFirst ? startOfDay(parts[4], parts[3], parts[1]) : startOfDay(parts[4], parts[1], parts[3]);
}

function timeOfDay([, hour, minute, second = "0", half, sign, zoneHour = "0", zoneMinute = "0"]: string[]): number {
  const hours = half ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour);
  const zone = (sign === "-" ? -1 : 1) * (Number(zoneHour) * 60 + Number(zoneMinute));
  return Math.round(((hours * 60 + Number(minute) - zone) * 60 + Number(second.replace(",", "."))) * 1000);
}

/** The cell read day first and month first. A time without a zone is UTC, so that every machine agrees. */
function readBothWays(cell: unknown): [number | undefined, number | undefined] {
  if (cell instanceof Date) return [cell.getTime(), cell.getTime()];
  if (typeof cell !== "string" || cell.length > LONGEST_DATE) return [undefined, undefined];
  const text = cell.trim().toLowerCase().replace(/\s+/g, " ").replace(WEEKDAY, "");
  const time = TIME.exec(text);
  if (time && (Number(time[1]) > 24 || Number(time[2]) > 59)) return [undefined, undefined];
  const read = (order: "dmy" | "mdy") => {
    const day = readDay(text.slice(0, time?.index), order);
    return day === undefined || !time ? day : day + timeOfDay(time);
  };
  return [read("dmy"), read("mdy")];
}

/** Milliseconds since 1970 in UTC: NaN if the cell is missing, and undefined if it is no date or the format leaves it open. */
export function parseDate(cell: unknown, format: DateFormat = { order: "ymd" }): number | undefined {
  if (isGap(cell)) return Number.NaN;
  const [dayFirst, monthFirst] = readBothWays(cell);
  if (dayFirst === undefined || monthFirst === undefined || dayFirst === monthFirst) return dayFirst ?? monthFirst;
  if (format.order === "ymd") return undefined;
  return format.order === "dmy" ? dayFirst : monthFirst;
}

/**
 * The format of a column of dates, or undefined if it holds something else or nothing.
 * `known` settles a column that reads both ways.
 */
export function detectDateFormat(table: Table, column: string, known?: DateFormat): DateFormat | undefined {
  const first: { either?: number; dmy?: number; mdy?: number } = {};
  const isDate = (cell: unknown, row: number) => {
    const [dayFirst, monthFirst] = readBothWays(cell);
    if (dayFirst === undefined && monthFirst === undefined) return false;
    if (monthFirst === undefined) first.dmy ??= row;
    else if (dayFirst === undefined) first.mdy ??= row;
    else if (dayFirst !== monthFirst) first.either ??= row;
    return true;
  };
  if (!isColumnOf("date", table, column, isDate)) return undefined;
  const at = (row: number) => aboutCell(table, column, row);
  const wayOut = `Write dates as 2024-01-31, or leave the column out with ${option("ignore")}.`;
  if (first.dmy !== undefined && first.mdy !== undefined) {
    const clash = `${at(first.dmy)} has the day first, but ${placeOf(table, first.mdy)} has the month first.`;
    throw new InputError("ambiguous-file", `${clash} ${wayOut}`);
  }
  if (first.dmy !== undefined) return { order: "dmy" };
  if (first.mdy !== undefined) return { order: "mdy" };
  if (first.either === undefined) return known ?? { order: "ymd" };
  if (known && known.order !== "ymd") return known;
  throw new InputError("ambiguous-file", `${at(first.either)} could have the day or the month first. ${wayOut}`);
}
