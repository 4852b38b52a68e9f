// How a case is told from the others: by a review, in a file's name and in the list.
import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Model } from "../model/model.js";
import { gatherRows, type Queries } from "../model/queries.js";
import type { RecordQuery } from "../record/record.js";

const PREVIEW_LENGTH = 160;

export function fingerprintOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);
}

/** What the model decides on. An id or a true label can change while the case stays the same. */
const contentOf = ({ text, values, features }: RecordQuery) => [text, values, features];

export const contentKeyOf = (query: RecordQuery): string => fingerprintOf(contentOf(query));

/** The position of the test row with this content, or -1. Of copies, the one that also has the id. */
export function positionOfCase(records: readonly RecordQuery[], wanted: RecordQuery): number {
  // As a browser would send it back, since JSON has no negative zero.
  const sent = (query: RecordQuery) => JSON.parse(JSON.stringify(contentOf(query)));
  const content = sent(wanted);
  const firstFeature = (query: RecordQuery) => query.features?.data[0];
  const isSame = (record: RecordQuery) =>
    record.text === wanted.text &&
    firstFeature(record) === firstFeature(wanted) &&
    isDeepStrictEqual(sent(record), content);
  const own = records.findIndex((record) => record.id === wanted.id && isSame(record));
  return own >= 0 ? own : records.findIndex(isSame);
}

/** The position of the test row that would have this fingerprint under its former id and any label, or -1. */
export function positionOfFingerprint(
  records: readonly RecordQuery[],
  classes: readonly string[],
  former: { id: string; fingerprint: string },
): number {
  const { id, fingerprint } = former;
  const fits = ({ text, values, features }: RecordQuery) =>
    [...classes, undefined].some((label) => fingerprintOf({ id, text, values, label, features }) === fingerprint);
  const own = records.findIndex((record) => record.id === id && fits(record));
  return own >= 0 ? own : records.findIndex(fits);
}

/** One list of cases, from these positions of others. */
export function gatherQueries(model: Model, places: readonly (readonly [Queries, number])[]): Queries {
  const outcomes = places.flatMap(([from, at]) => from.outcomes?.[at] ?? []);
  return {
    features: gatherRows(
      model,
      places.map(([from, at]) => [from.features, at]),
    ),
    records: places.map(([from, at]) => from.records[at]),
    warnings: places.map(([from, at]) => from.warnings[at]),
    ...(outcomes.length > 0 && { outcomes }),
  };
}

/** The case in a file's name: its id where that is safe and tells it apart, and otherwise with part of its key. */
export function fileStemOf(query: RecordQuery): string {
  if (/^[\w.-]{1,60}$/.test(query.id) && query.id !== "query") return `case-${query.id}`;
  const words = query.id === "query" ? [] : (query.id.slice(-40).match(/\w+/g) ?? []);
  return ["case", ...words, contentKeyOf(query).slice(0, 6)].join("-");
}

/** Gives one line for a case. Columns that differ most among `records` come first, since the line is cut. */
export function previewerFor(records: readonly RecordQuery[]): (query: RecordQuery) => string {
  const sample = records.slice(0, 1000);
  const variety = new Map(
    Object.keys(records[0]?.values ?? {}).map((name) => [
      name,
      new Set(sample.map(({ values }) => values?.[name])).size,
    ]),
  );
  return ({ id, text, values = {} }) => {
    const cells = Object.entries(values)
      .filter(([, value]) => value !== null && value !== "")
      .sort(([a], [b]) => (variety.get(b) ?? 0) - (variety.get(a) ?? 0));
    const line = text?.trim() || cells.map(([name, value]) => `${name} ${value}`).join(" · ") || `Case ${id}`;
    const start = line.slice(0, PREVIEW_LENGTH).replace(/\s+/g, " ");
    return line.length > PREVIEW_LENGTH ? `${start.replace(/\p{Surrogate}$/u, "")}…` : start;
  };
}
