import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { counted } from "../base/wording.js";
import { cellText, isMissing, quoted, quotedList } from "./cells.js";
import { checkClasses } from "./many-classes.js";
import { cellOf, placeOf, type Table } from "./table.js";

/** Negative, then positive. More than two are in sort order. */
export type Classes = readonly [string, string] & readonly string[];

export interface Labels {
  /** Positions in `classes`. */
  labels: Uint8Array | Int32Array;
  classes: Classes;
  notes: string[];
  warnings: string[];
}

interface LabelClass {
  name: string;
  /** Every way the class is written in the column. */
  spellings: string[];
  count: number;
  firstRow: number;
}

const NUMBER = /^[+-]?\d{1,15}(?:[.,]\d+)?(?:e[+-]\d{1,2})?$/;
const TRUTH = new Map([
  ...["1", "true", "yes", "y", "t"].map((word) => [word, "1"] as const),
  ...["0", "false", "no", "n", "f"].map((word) => [word, "0"] as const),
]);

/** What is left of a label once case, width, spacing, a closing full stop and a number's spelling are set aside. */
function labelKey(text: string): string {
  const key = text
    .normalize("NFKC")
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/(?<=[^.])\.$/, "");
  return NUMBER.test(key) ? String(Number(key.replace(",", "."))) : key;
}

/** The one of `names` that `text` spells. 1, TRUE and Yes are the same answer, unless the names tell them apart. */
export function findName(text: string, names: readonly string[]): string | undefined {
  if (names.includes(text)) return text;
  const key = labelKey(text);
  const same = names.find((name) => labelKey(name) === key);
  if (same !== undefined || !TRUTH.has(key)) return same;
  const alike = names.filter((name) => TRUTH.get(labelKey(name)) === TRUTH.get(key));
  return alike.length === 1 && names.every((name) => TRUTH.has(labelKey(name))) ? alike[0] : undefined;
}

/** The class that a test row's label names, or undefined if it is missing or names neither. */
export function matchLabel(cell: unknown, classes: Classes): string | undefined {
  if (isMissing(cell)) return undefined;
  const isOneAgainstRest = classes.length <= 2 && classes[0] === `not ${classes[1]}`;
  return findName(cellText(cell), classes) ?? (isOneAgainstRest ? classes[0] : undefined);
}

function readSpellings(table: Table, column: string): string[] {
  const spellings = Array.from(table, (row) => cellText(cellOf(row, column)).trim());
  const first = spellings.findIndex(isMissing);
  if (first < 0) return spellings;
  const others = spellings.filter(isMissing).length - 1;
  throw new InputError(
    "bad-labels",
    `${placeOf(table, first)}: the label in column ${quoted(column)} is missing` +
      (spellings[first] === "" ? "" : ` (${quoted(spellings[first])})`) +
      (others > 0 ? `, as in ${counted(others, "later row")}` : "") +
      ". Every training row needs a label: fill it in, or delete the row.",
  );
}

/** Groups the spellings by `keyOf`, and names each group after its commonest spelling. */
function groupSpellings(spellings: readonly string[], keyOf: (spelling: string) => string): LabelClass[] {
  const tallies = new Map<string, { count: number; firstRow: number }>();
  spellings.forEach((spelling, row) => {
    const tally = tallies.get(spelling);
    if (tally) tally.count++;
    else tallies.set(spelling, { count: 1, firstRow: row });
  });
  const groups = new Map<string, LabelClass>();
  for (const [spelling, { count, firstRow }] of [...tallies].sort((a, b) => b[1].count - a[1].count)) {
    const key = keyOf(spelling);
    const name = /^[+-]?\d+(?:[.,]0*|(?:[.,]\d+)?e[+-]\d\d)$/i.test(spelling) ? labelKey(spelling) : spelling;
    const group = groups.get(key) ?? { name, spellings: [], count: 0, firstRow };
    if (group.name === `${spelling}.`) group.name = spelling;
    group.spellings.push(spelling);
    group.count += count;
    groups.set(key, group);
  }
  return [...groups.values()];
}

function compareClasses(a: LabelClass, b: LabelClass): number {
  const [first, second] = [labelKey(a.name), labelKey(b.name)];
  if (NUMBER.test(first) && NUMBER.test(second)) return Number(first) - Number(second);
  return first < second ? -1 : 1;
}

function findClasses(spellings: readonly string[]): LabelClass[] {
  const classes = groupSpellings(spellings, labelKey);
  if (classes.length <= 2 || !classes.every(({ name }) => TRUTH.has(labelKey(name))))
    return classes.sort(compareClasses);
  const answerOf = (spelling: string) => TRUTH.get(labelKey(spelling)) ?? spelling;
  return groupSpellings(spellings, answerOf).sort((a, b) => Number(answerOf(a.name)) - Number(answerOf(b.name)));
}

/** Two classes, the positive one being `positive` or else the later in sort order; or with more and no `positive`, all. */
export function readLabels(table: Table, column: string, positive?: string): Labels {
  const spellings = readSpellings(table, column);
  const found = findClasses(spellings);
  const names = found.map(({ name }) => name);
  const subject = `Column ${quoted(column)}${table.source ? ` of ${table.source.name}` : ""}`;
  if (found.length < 2) {
    const what = found.length === 0 ? "no rows" : `only the label ${quoted(names[0])}`;
    throw new InputError("bad-labels", `${subject} has ${what}, but the model needs rows of two classes.`);
  }
  const notes = found
    .filter((group) => group.spellings.length > 1)
    .map((group) => `took ${quotedList(group.spellings)} as the one label ${quoted(group.name)}`);
  if (positive === undefined && found.length > 2) {
    const tallies = found.map((group) => ({ ...group, place: () => placeOf(table, group.firstRow) }));
    const warnings = checkClasses(subject, tallies);
    const classOf = new Map(found.flatMap((group, at) => group.spellings.map((spelling) => [spelling, at] as const)));
    const labels = Int32Array.from(spellings, (spelling) => classOf.get(spelling) ?? 0);
    return { labels, classes: names as unknown as Classes, notes, warnings };
  }

  const chosen = positive === undefined ? names[1] : findName(cellText(positive), names);
  if (chosen === undefined) {
    throw new InputError(
      "bad-labels",
      `${subject} has no label ${quoted(positive ?? "")}. Give ${option("positive")} one of ${quotedList(names)}.`,
    );
  }
  const rest = names.filter((other) => other !== chosen);
  const negative = rest.length === 1 ? rest[0] : `not ${chosen}`;
  if (rest.length > 1) notes.push(`took ${quotedList(rest)} together as ${quoted(negative)}`);
  const positives = new Set(found[names.indexOf(chosen)].spellings);
  const labels = Uint8Array.from(spellings, (spelling) => Number(positives.has(spelling)));
  return { labels, classes: [negative, chosen], notes, warnings: [] };
}
