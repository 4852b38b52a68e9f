// The training table with a record's changes made, and nothing else changed.

import { existsSync, statSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { InputError } from "../base/errors.js";
import { checkWritable, writeFileAtomically } from "../io/write-file.js";
import { checkModel, type Model } from "../model/model.js";
import { type Corrections, correctedBy } from "../query/corrected.js";
import type { FlipRecord } from "../record/record.js";
import { delimitedLines, jsonLines } from "./table-from-cells.js";

/** The endings of the files that can be made from a model's cells alone. */
const FROM_CELLS = ["csv", "tsv", "txt", "json", "jsonl"];

export interface TableFile {
  readonly bytes: Buffer;
  /** Whatever could not be kept as it was. */
  readonly warnings: string[];
}

function partsOf(path: string): { stem: string; ending: string; isGzip: boolean } {
  const [, stem, ending = "", gzip] = /^(.*?)(?:\.(?!gz$)(\w+))?(\.gz)?$/is.exec(basename(path)) ?? [];
  return { stem, ending: ending.toLowerCase(), isGzip: gzip !== undefined };
}

/** The model's copy of its training file, and the endings that ask for a file of the same kind, the best first. */
function originalOf({ manifest, arrays }: Model) {
  const { file: name, original } = manifest.summary.layout ?? {};
  if (name === undefined || !original || !arrays.original) return undefined;
  const { ending } = partsOf(name);
  const isText = original.kind !== "xlsx" && original.kind !== "parquet";
  const isOwn = ending !== "" && ending !== "zip" && (isText || !FROM_CELLS.includes(ending));
  const endings = [...(isOwn ? [ending] : []), original.kind, "", ...(manifest.summary.layout?.text ? ["txt"] : [])];
  return { name, ...original, packed: arrays.original, endings };
}

/** A name beside the training file's, of a kind that keeps the most. */
export function correctedName(model: Model): string {
  const { file = "train.csv", text } = model.manifest.summary.layout ?? {};
  const { stem, ending } = partsOf(file.replace(/(\.\w+)\.zip$/i, "$1"));
  const fromCells = FROM_CELLS.includes(ending) && ending.startsWith("json") !== Boolean(text) ? ending : "csv";
  return `${stem}-corrected.${originalOf(model)?.endings[0] ?? fromCells}`;
}

/** What a table made from cells lacks. Rows that came from no file lose nothing. */
function lossWarnings(model: Model): string[] {
  const { layout, notes } = model.manifest.summary;
  if (!layout) return [];
  const skipped = notes.filter((note) => /^(?:skipped \d+ (?:title|repeated)|rows under)/.test(note));
  const loss =
    `This file has only the cells of the table in ${layout.file}, in UTF-8. Anything around the table, such as titles, ` +
    `totals or other keys, is left out${skipped.length > 0 ? ` (${skipped.join(", ")})` : ""}.` +
    (layout.text ? "" : " Nested fields become columns, and lists and long integers become text.");
  const wayOut = originalOf(model)
    ? `To keep it all, ask for a name such as ${correctedName(model)}.`
    : "The model has no copy of that file. To keep it all, fit the model again, from the file as it is.";
  return [`${loss} ${wayOut}`];
}

/** The kind of file follows `name`. */
export async function correctedTable(
  model: Model,
  record: Corrections,
  name = correctedName(model),
): Promise<TableFile> {
  const corrected = correctedBy(model, record);
  const [{ ending, isGzip }, original] = [partsOf(name), originalOf(model)];
  const warnings: string[] = [];
  let bytes: Buffer;
  if (original?.endings.includes(ending)) {
    const { correctOriginal } = await import("../io/tables/original.js");
    const correction = { ...corrected, label: model.roles.label, before: model.columns, after: corrected.columns };
    bytes = await correctOriginal(original, correction, warnings);
  } else {
    warnings.push(...lossWarnings(model));
    const lines = ending.startsWith("json")
      ? jsonLines(corrected, ending === "json")
      : delimitedLines(model.manifest, corrected, ending, warnings);
    bytes = Buffer.concat(lines.map((line) => Buffer.from(line)));
  }
  if (model.recipe.kind === "matrix" && corrected.removed.size > 0) {
    warnings.push(
      "The ready-made features are not in this table. Remove the same rows from them before fitting again.",
    );
  }
  return { bytes: isGzip ? gzipSync(bytes) : bytes, warnings };
}

/** The model does not know where its training file is now, so it goes by the name, and failing that by the cells. */
async function isTrainingFile({ manifest, columns }: Model, path: string): Promise<boolean> {
  if (!existsSync(path) || !statSync(path).isFile()) return false;
  if (basename(path) === manifest.summary.layout?.file) return true;
  const { readTable } = await import("../io/read-table.js");
  const table = await readTable(path).catch((error) => {
    if (!(error instanceof InputError)) throw error;
  });
  return table !== undefined && (await import("../io/tables/original.js")).hasCells(table, columns);
}

/** Refuses a path that cannot take the table, so that no work is done for nothing. */
export async function checkTablePath(model: Model, path: string): Promise<void> {
  await checkWritable(path);
  const refuse = (fault: string) => new InputError("unwritable-file", `Cannot write ${path}: ${fault}.`);
  const endings = [...new Set([...(originalOf(model)?.endings ?? []), ...FROM_CELLS])].filter(Boolean);
  if (!["", ...endings].includes(partsOf(path).ending)) {
    throw refuse(`this model's corrected table is one of .${endings.join(", .")}. Give the name one of those endings`);
  }
  if (await isTrainingFile(model, path)) {
    throw refuse(
      `it looks like the file that the model was fitted on. Choose another name, such as ${correctedName(model)}`,
    );
  }
}

/** Writes the table, but never over the training file. Gives the warnings. */
export async function saveCorrectedTable(
  model: Model,
  record: Corrections & Pick<FlipRecord, "model">,
  path: string,
): Promise<string[]> {
  checkModel(model);
  if (record?.model !== model.hash)
    throw new InputError("bad-record", "The record is not this model's. Give one that repair or whatIf made with it.");
  await checkTablePath(model, path);
  const { bytes, warnings } = await correctedTable(model, record, path);
  await writeFileAtomically(path, [bytes]);
  return warnings;
}
