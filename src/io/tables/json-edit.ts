import { type JsonValue, parseJson, skipSpace } from "../json-values.js";
import { type Edits, type Splice, spliced } from "./edits.js";
import type { JsonLayout } from "./json-layouts.js";

type Place = Pick<JsonValue, "start" | "end" | "memberStart">;

const [COMMA, CLOSE_LIST, CLOSE_OBJECT] = Buffer.from(",]}");

function placesOf(bytes: Buffer, name: string, paths: readonly string[]): Map<string, Place> {
  const [wanted, places] = [new Set(paths), new Map<string, Place>()];
  const depth = paths.reduce((most, path) => Math.max(most, path.split(".").length), 0);
  parseJson(bytes, name, depth, ({ path, start, end, memberStart }) => {
    const joined = path.join(".");
    if (wanted.has(joined)) places.set(joined, { start, end, memberStart });
  });
  return places;
}

/** Cuts each member with the comma after it, or at the end of a list or object with the comma before it. */
function cutsOf(bytes: Buffer, members: readonly Place[]): Splice[] {
  const cuts: Splice[] = [];
  for (const { memberStart, end } of members.toSorted((a, b) => a.start - b.start)) {
    const start = cuts.at(-1)?.end === memberStart ? (cuts.pop()?.start ?? 0) : memberStart;
    const [before, after] = [skipSpace(bytes, start - 1, -1), skipSpace(bytes, end)];
    if (bytes[after] === COMMA) cuts.push({ start, end: skipSpace(bytes, after + 1) });
    else if (bytes[after] !== CLOSE_LIST && bytes[after] !== CLOSE_OBJECT) cuts.push({ start, end: after });
    else cuts.push({ start: bytes[before] === COMMA ? before : start, end });
  }
  return cuts;
}

/** The text with only the edited values changed. `columnKeys` says how a row names each column. */
export function editJson(bytes: Buffer, name: string, layout: JsonLayout, columnKeys: readonly string[], edits: Edits) {
  const removed = [...edits.removed].flatMap((row) => layout.rowPaths(row));
  const copies = [...edits.copies].flatMap((rows) =>
    columnKeys.map((key) => rows.map((row) => layout.cellPath(row, key))),
  );
  const places = placesOf(bytes, name, [...removed, ...copies.flat()]);
  const placesAt = (paths: readonly string[]) => paths.flatMap((path) => places.get(path) ?? []);
  const changes = copies.map(placesAt).map(([to, from]) => ({ ...to, insert: bytes.subarray(from.start, from.end) }));
  return spliced(bytes, [...cutsOf(bytes, placesAt(removed)), ...changes]);
}
