import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { counted } from "../base/wording.js";
import { cellText, isMissing, quoted, quotedList } from "./cells.js";
import { checkClasses } from "./many-classes.js";
import { answerOf, groupSpellings, NUMBER, nameFinder, type Spelt, valueKey } from "./spellings.js";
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

/** The one of `names` that `text` spells. */
export function findName(text: string, names: readonly string[]): string | undefined {
  return names.includes(text) ? text : nameFinder(names)(text);
}

/** A list of plain items, as JSON or Python writes it. */
const LIST_ITEM = /"(?:[^"\\]|\\.)*"|'[^'\\]*'|[+-]?\d+(?:\.\d+)?|true|false/g;
const LIST_SKELETON = /^\[\s*(?:0\s*(?:,\s*0\s*)*)?\]$/;

/** The labels in a cell that is a list of them. */
function listedLabels(text: string): string[] | undefined {
  if (!text.startsWith("[") || !LIST_SKELETON.test(text.replace(LIST_ITEM, "0"))) return undefined;
  try {
    const items = text.match(LIST_ITEM) ?? [];
    return items.map((item) => (item.startsWith('"') ? cellText(JSON.parse(item)) : item.replace(/^'|'$/g, "")).trim());
  } catch {
    return undefined;
  }
}

/** A label's text, out of its list if it is alone in one. */
export function labelText(cell: unknown): string {
  const text = cellText(cell).trim();
  const listed = listedLabels(text);
  return listed && listed.length < 2 ? (listed[0] ?? "") : text;
}

export function isUnlabelled(cell: unknown): boolean {
  return isMissing(labelText(cell));
}

/** The class that a test row's label names, or undefined if it is missing or names neither. */
export function matchLabel(cell: unknown, classes: Classes): string | undefined {
  const text = labelText(cell);
  // A class may be called "NA", or in a model of release 0.1.0, '["bad"]'.
  const named = isMissing(text)
    ? classes.find((name) => name === text)
    : (findName(text, classes) ?? findName(cellText(cell), classes));
  const isOneAgainstRest = classes.length <= 2 && classes[0] === `not ${classes[1]}`;
  const areSeveral = listedLabels(text) && !listedLabels(classes[1]);
  return named ?? (isOneAgainstRest && !isMissing(text) && !areSeveral ? classes[0] : undefined);
}

function readSpellings(table: Table, column: string, notMissing: readonly string[]): string[] {
  const cells = Array.from(table, (row) => cellText(cellOf(row, column)).trim());
  const spellings = cells.map(labelText);
  const lacksLabel = (spelling: string) => isMissing(spelling) && !notMissing.includes(spelling);
  const first = spellings.findIndex(lacksLabel);
  if (first >= 0) {
    const others = spellings.filter(lacksLabel).length - 1;
    throw new InputError(
      "bad-labels",
      `${placeOf(table, first)}: the label in column ${quoted(column)} is missing` +
        (cells[first] === "" ? "" : ` (${quoted(cells[first])})`) +
        (others > 0 ? `, as in ${counted(others, "later row")}` : "") +
        ". Every training row needs a label: fill it in, or delete the row." +
        (spellings[first] === "" ? "" : ` If that is a label, pass ${option("notMissing", quoted(spellings[first]))}.`),
    );
  }
  // Where every list is longer, as with [0, 1] and [1, 0], each is a class's name.
  const several = spellings.some((text, row) => text !== cells[row]) ? spellings.findIndex(listedLabels) : -1;
  if (several < 0) return spellings;
  throw new InputError(
    "bad-labels",
    `${placeOf(table, several)}: column ${quoted(column)} has several labels (${cells[several].slice(0, 60)}), ` +
      "but a row needs one. Keep one, or make a column that says whether each row has the label of interest.",
  );
}

function compareClasses(a: Spelt, b: Spelt): number {
  const [first, second] = [valueKey(a.name), valueKey(b.name)];
  if (NUMBER.test(first) && NUMBER.test(second)) return Number(first) - Number(second);
  return first < second ? -1 : 1;
}

function findClasses(spellings: readonly string[]): Spelt[] {
  const { values, areAnswers } = groupSpellings(spellings);
  for (const value of values) {
    if (/^[+-]?\d+(?:[.,]0*|(?:[.,]\d+)?e[+-]\d\d)$/i.test(value.spellings[0])) value.name = valueKey(value.name);
  }
  return values.sort(areAnswers ? (a, b) => Number(answerOf(a.name)) - Number(answerOf(b.name)) : compareClasses);
}

/** Two classes, the positive one being `positive` or else the later in sort order; or with more and no `positive`, all. */
export function readLabels(
  table: Table,
  column: string,
  positive?: string,
  notMissing: readonly string[] = [],
): Labels {
  const spellings = readSpellings(table, column, notMissing);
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

  const chosen = positive === undefined ? names[1] : findName(labelText(positive), names);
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
