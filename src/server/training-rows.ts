import { isUtf8 } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import { type Doubts, doubtsOfRows } from "../cause/doubt.js";
import { rowsWithTrait } from "../cause/traits.js";
import type { Model } from "../model/model.js";
import { type ChangeOptions, changesOf } from "../query/changes.js";
import { rowContent } from "../query/evidence.js";
import { rowsOfIds } from "../query/plan.js";
import type { Trait } from "../record/record.js";
import { correctedName, correctedTable } from "../results/corrected-table.js";
import { matcherFor } from "./matcher.js";
import type { CorrectedFile, RowDoubt, RowPage } from "./protocol.js";

const MAX_MATCHES = 100;
const ROWS_BETWEEN_PAUSES = 10_000;

/** The rows of these ids, in the order given. */
export function rowsInOrder(model: Model, given: readonly string[]): number[] {
  const { ids } = model;
  return rowsOfIds(model, given, '"ids"').sort((a, b) => given.indexOf(ids[a]) - given.indexOf(ids[b]));
}

function pageOf(model: Model, found: readonly number[]): RowPage {
  return {
    matching: found.length,
    ids: found.map((row) => model.ids[row]),
    rows: found.slice(0, MAX_MATCHES).map((row) => rowContent(model, row)),
  };
}

export function rowsById(model: Model, ids: readonly string[]): RowPage {
  return pageOf(model, rowsInOrder(model, ids));
}

export function rowsByTrait(model: Model, trait: Pick<Trait, "column" | "value">): RowPage {
  return pageOf(model, rowsWithTrait(model, trait));
}

export function rowDoubts({ ids, classes }: Model, rows: readonly number[], { doubts, likeliest }: Doubts): RowDoubt[] {
  return doubtsOfRows(doubts, rows).map((doubt, at) => ({
    id: ids[rows[at]],
    doubt,
    likeliest: classes[likeliest[rows[at]]],
  }));
}

/** The training table with a reviewer's marks applied. */
export async function correctedFile(model: Model, marks: ChangeOptions): Promise<CorrectedFile> {
  const changes = changesOf(model, marks);
  const { bytes, warnings } = await correctedTable(model, {
    rows: changes.map(({ row }) => row),
    action: "mixed",
    changes,
  });
  const content = isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString("base64") };
  return { name: correctedName(model), ...content, warnings };
}

export async function searchRows(model: Model, search: string, signal: AbortSignal): Promise<RowPage> {
  const { ids, columns, roles } = model;
  const matches = matcherFor(search, [...columns.keys()]);
  const found: number[] = [];
  for (let row = 0; row < ids.length; row++) {
    if (row % ROWS_BETWEEN_PAUSES === 0) await setImmediate(undefined, { signal });
    const { label, values, ...content } = rowContent(model, row);
    if (ids[row] === search.trim().replace(/^#/, "")) found.unshift(row);
    else if (matches({ ...content, values: { ...values, [roles.label]: label } })) found.push(row);
  }
  return pageOf(model, found);
}
