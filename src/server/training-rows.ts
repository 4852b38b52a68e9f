import { setImmediate } from "node:timers/promises";
import { rowsWithTrait } from "../cause/traits.js";
import type { Model } from "../model/model.js";
import { type ChangeOptions, changesOf } from "../query/changes.js";
import { rowContent } from "../query/evidence.js";
import { rowsOfIds } from "../query/inquiry.js";
import type { Trait } from "../record/record.js";
import { correctedName, correctedTable } from "../results/corrected-table.js";
import type { CorrectedFile, RowPage, TraitRows } from "./protocol.js";

/** A row matches if the search is its id, or if its cells hold every word, in any case. */
export function matcherFor(search: string): (id: string, cells: readonly unknown[]) => boolean {
  const fold = (text: string) => text.normalize("NFC").toLowerCase();
  const wanted = search.trim();
  const words = fold(wanted).split(/\s+/);
  return (id, cells) => {
    if (id === wanted) return true;
    const content = fold(cells.join("\n"));
    return words.every((word) => content.includes(word));
  };
}

const MAX_MATCHES = 100;
const ROWS_BETWEEN_PAUSES = 10_000;

/** The rows of these ids, in the order given. */
export function rowsInOrder(model: Model, given: readonly string[]): number[] {
  const { ids } = model;
  return rowsOfIds(model, given, '"ids"').sort((a, b) => given.indexOf(ids[a]) - given.indexOf(ids[b]));
}

export function rowsById(model: Model, ids: readonly string[]): RowPage {
  const rows = rowsInOrder(model, ids).map((row) => rowContent(model, row));
  return { matching: rows.length, rows };
}

export function rowsByTrait(model: Model, trait: Pick<Trait, "column" | "value">): TraitRows {
  const found = rowsWithTrait(model, trait);
  return {
    matching: found.length,
    ids: found.map((row) => model.ids[row]),
    rows: found.slice(0, MAX_MATCHES).map((row) => rowContent(model, row)),
  };
}

/** The training table with a reviewer's marks applied. */
export function correctedFile(model: Model, marks: ChangeOptions): CorrectedFile {
  const changes = changesOf(model, marks);
  const { lines, warnings } = correctedTable(model, { rows: changes.map(({ row }) => row), action: "mixed", changes });
  return { name: correctedName(model), text: Buffer.concat(lines).toString(), warnings };
}

export async function searchRows(model: Model, search: string, signal: AbortSignal): Promise<RowPage> {
  const { ids, columns, roles } = model;
  const searched = [...columns].filter(([name]) => name !== roles.id).map(([, cells]) => cells);
  const matches = matcherFor(search);
  const found: number[] = [];
  for (let row = 0; row < ids.length; row++) {
    if (row % ROWS_BETWEEN_PAUSES === 0) await setImmediate(undefined, { signal });
    const cells = searched.map((column) => column[row]);
    if (ids[row] === search.trim()) found.unshift(row);
    else if (matches(ids[row], cells)) found.push(row);
  }
  return { matching: found.length, rows: found.slice(0, MAX_MATCHES).map((row) => rowContent(model, row)) };
}
