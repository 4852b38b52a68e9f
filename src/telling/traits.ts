// What a set's rows share. These sentences quote the training rows, so a redacted record has no traits.

import { counted, integer } from "../base/wording.js";
import { isMixed } from "../record/classes.js";
import type { FlipRecord, Trait } from "../record/record.js";
import { quotedLabel } from "./labels.js";
import { about, type Facts, type Sentence } from "./sentence.js";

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

function traitText(trait: Trait, rows: number, cases: number, facts: Facts): string {
  const { within } = trait;
  const { inSet, ofSet, inTraining, ofTraining } = within ?? { ...trait, ofSet: rows, ofTraining: facts.trainingRows };
  const all = ofSet === 2 ? "Both rows" : `All ${counted(ofSet, "row")}`;
  const which = inSet === ofSet ? all : `${integer(inSet)} of the ${counted(ofSet, "row")}`;
  const [labelled, such] = within ? [` labelled ${quotedLabel(facts, within.label)}`, " with that label"] : ["", ""];
  const training = `${shareText(inTraining, ofTraining)} of the training rows${such} (${integer(inTraining)})`;
  return `${which}${labelled} have ${traitName(trait)}, against ${training}.${casesText(trait.inCases, cases)}`;
}

function mixOfLabels(rowsByLabel: Readonly<Record<string, number>>, facts: Facts): string {
  const parts = Object.entries(rowsByLabel).map(([label, count]) => `${integer(count)} ${quotedLabel(facts, label)}`);
  return (
    `The set has rows of ${facts.classes.length > 2 ? "several" : "both"} labels: ${parts.join(", ")}. ` +
    "Rows with the decided label hold a decision up by being like the case. The others do so by being unlike it, " +
    "since what the case has then counts against their label."
  );
}

export function traitSentences(
  { common, rows, rowsByLabel }: Pick<FlipRecord, "common" | "rows" | "rowsByLabel">,
  facts: Facts,
  cases = 1,
): Sentence[] {
  const isRegression = facts.passMark !== undefined;
  const others = isRegression ? "others with like labels" : "others of the same label";
  const nothing = `Nothing stands out: no word or value is much commoner in these rows than in ${others}.`;
  return [
    ...(common ?? []).map((trait) => ({
      topic: "traits" as const,
      text: traitText(trait, rows.length, cases, facts),
      trait,
    })),
    ...about("traits", [
      common?.length === 0 && rows.length > 1 && nothing,
      !isRegression && rowsByLabel && isMixed(Object.values(rowsByLabel)) && mixOfLabels(rowsByLabel, facts),
    ]),
  ];
}
