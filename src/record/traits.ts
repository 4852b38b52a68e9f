import { counted, integer } from "../base/wording.js";
import type { Trait } from "./record.js";

const RANGE_DIGITS = 4;
/** An end of up to this many characters is shown as it is. */
const SHORT_END = 10;

/** A record's range is exact. A reader gets long ends rounded, to digits enough to show the range's width. */
function rangeText(value: string): string {
  const ends = value.split(" to ");
  const width = Number(ends[1]) - Number(ends[0]);
  if (!(width > 0)) return value;
  const rounded = ends.map((end) => {
    const number = Number(end);
    if (end.length <= SHORT_END || Number.isInteger(number)) return end;
    const shared = Math.max(Math.floor(Math.log10(Math.abs(number) / width)), 0);
    return String(Number(number.toPrecision(RANGE_DIGITS + shared)));
  });
  const text = rounded.join(" to ");
  return text === value ? value : `about ${text}`;
}

/** The word “cheap”, job “nurse”, age 18 to 24, or no income. */
export function traitName({ column, value, kind }: Pick<Trait, "column" | "value" | "kind">): string {
  if (kind === "word") return `the word “${value}”`;
  if (value === "") return `no ${column}`;
  return kind === "range" ? `${column} ${rangeText(value)}` : `${column} “${value}”`;
}

function shareText(count: number, total: number): string {
  const share = (100 * count) / total;
  return share < 0.1 ? "under 0.1%" : `${Number(share.toFixed(share < 1 || share > 99 ? 1 : 0))}%`;
}

function casesText(inCases: number | undefined, cases: number): string {
  if (inCases === undefined) return "";
  if (cases === 1) return inCases === 1 ? " The case has it too." : " The case lacks it.";
  if (inCases === 0) return " No case has it.";
  if (inCases === cases) return " Every case has it too.";
  return ` ${integer(inCases)} of the ${integer(cases)} cases ${inCases === 1 ? "has" : "have"} it.`;
}

/** A trait of a set of `rows` rows in a sentence or two. They hold the user's text. */
export function traitInWords(trait: Trait, sizes: { rows: number; trainingRows: number; cases?: number }): string {
  const { rows, trainingRows, cases = 1 } = sizes;
  const all = rows === 2 ? "Both rows" : `All ${counted(rows, "row")}`;
  const which = trait.inSet === rows ? all : `${integer(trait.inSet)} of the ${counted(rows, "row")}`;
  const training = `${shareText(trait.inTraining, trainingRows)} of the training rows (${integer(trait.inTraining)})`;
  return `${which} have ${traitName(trait)}, against ${training}.${casesText(trait.inCases, cases)}`;
}

/** Whether a set with these counts of each label has more than a few stray rows beside its commonest label. */
export const isMixed = (counts: readonly number[]): boolean =>
  Math.max(...counts) <= 0.9 * counts.reduce((sum, count) => sum + count, 0);
