// The training table with a record's changes made, written from the model's own copy of its cells.

import { existsSync, statSync } from "node:fs";
import { basename, extname } from "node:path";
import { stringify } from "csv-stringify/sync";
import { InputError } from "../base/errors.js";
import { counted } from "../base/wording.js";
import { checkWritable, writeFileAtomically } from "../io/write-file.js";
import { checkModel, type Model } from "../model/model.js";
import { type Corrected, type Corrections, correctedBy } from "../query/corrected.js";
import type { FlipRecord } from "../record/record.js";
import { cellText } from "../table/cells.js";
import type { SkippedColumn } from "../table/layout.js";
import { columnsOf, type StoredCell, storedCell } from "../table/table.js";
import { inertCell } from "./csv.js";

const EXTENSIONS = [".csv", ".tsv", ".txt", ".json", ".jsonl"];

export interface TableFile {
  /** In UTF-8. */
  readonly lines: Uint8Array[];
  /** Whatever could not be kept as it was. */
  readonly warnings: string[];
}

/** A name beside the training file's, of a kind that keeps every cell as it was. */
export function correctedName({ manifest }: Model): string {
  const { file = "train.csv", text } = manifest.summary.layout ?? {};
  const [, stem, extension] = /^(.*?)(\.\w+)?(?:\.gz)?$/s.exec(file) ?? [];
  const own = EXTENSIONS.slice(text ? 0 : 3, text ? 3 : 5).includes(extension?.toLowerCase());
  return `${stem}-corrected${own ? extension : ".csv"}`;
}

function jsonLines({ manifest }: Model, { kept, cellAt }: Corrected, asList: boolean): string[] {
  const rows = kept.map((row) =>
    JSON.stringify(Object.fromEntries(manifest.columns.map((column) => [column, cellAt(column, row)]))),
  );
  if (!asList) return rows.map((row) => `${row}\n`);
  return ["[\n", ...rows.map((row, at) => `${row}${at + 1 < rows.length ? "," : ""}\n`), "]\n"];
}

function skippedCell({ copyOf, numbers }: SkippedColumn, row: number, { cellAt }: Corrected): StoredCell {
  if (copyOf !== undefined) return cellAt(copyOf, row);
  return typeof numbers === "number" ? numbers + row : (numbers?.[row] ?? null);
}

function delimitedLines({ manifest }: Model, corrected: Corrected, extension: string, warnings: string[]): string[] {
  const { header, skipped = [], text } = manifest.summary.layout ?? { header: manifest.columns };
  const given = text?.delimiter ?? ",";
  const delimiter = extension === ".tsv" ? "\t" : extension === ".csv" && given === "\t" ? "," : given;
  // A spreadsheet set to another delimiter would start a new cell, and maybe a formula, at a bare one.
  const options = { delimiter, record_delimiter: text?.lineEnd, quoted_match: /[\r\n]|[,;\t]\s*[=+\-@＝＋－＠]/ };
  let guarded = 0;
  const written = (cell: StoredCell): string => {
    const plain = String(cell ?? "");
    const inert = text || typeof cell !== "string" ? plain : inertCell(plain);
    guarded += Number(inert !== plain);
    return inert;
  };
  const lines = corrected.kept.map((row) => {
    const cells = manifest.columns.map((column) => corrected.cellAt(column, row));
    for (const column of skipped) cells.splice(column.at, 0, skippedCell(column, row, corrected));
    return stringify([cells.map(written)], options);
  });
  const head = header ? stringify([header.map(written)], options) : "";
  if (guarded > 0) {
    warnings.push(
      `An apostrophe was put before ${counted(guarded, "text")} that a spreadsheet would run as a formula. ` +
        "A .jsonl file keeps every text as it was.",
    );
  }
  return [`${text?.marked ? "\ufeff" : ""}${head}`, ...lines];
}

/** The kind of file follows `name`. A delimited one keeps the training file's header, delimiter and line ends. */
export function correctedTable(model: Model, record: Corrections, name = correctedName(model)): TableFile {
  const corrected = correctedBy(model, record);
  const extension = extname(name).toLowerCase();
  const warnings: string[] = [];
  const lines = extension.startsWith(".json")
    ? jsonLines(model, corrected, extension === ".json")
    : delimitedLines(model, corrected, extension, warnings);
  if (model.recipe.kind === "matrix" && corrected.kept.length < model.ids.length) {
    warnings.push(
      "The ready-made features are not in this table. Remove the same rows from them before fitting again.",
    );
  }
  return { lines: lines.map((line) => Buffer.from(line)), warnings };
}

/** The model does not know where its training file is now, so it goes by the name, and failing that by the cells. */
async function isTrainingFile({ manifest, columns }: Model, path: string): Promise<boolean> {
  if (!existsSync(path) || !statSync(path).isFile()) return false;
  if (basename(path) === manifest.summary.layout?.file) return true;
  const { readTable } = await import("../io/read-table.js");
  const table = await readTable(path).catch((error) => {
    if (!(error instanceof InputError)) throw error;
  });
  if (table?.length !== manifest.shape[0] || columnsOf(table).length !== columns.size) return false;
  return [...columns].every(([name, cells]) =>
    cells.every((cell, row) => cellText(cell) === cellText(storedCell(table[row], name))),
  );
}

/** Refuses a path that cannot take the table, so that no work is done for nothing. */
export async function checkTablePath(model: Model, path: string): Promise<void> {
  await checkWritable(path);
  const refuse = (fault: string) => new InputError("unwritable-file", `Cannot write ${path}: ${fault}.`);
  if (extname(path) !== "" && !EXTENSIONS.includes(extname(path).toLowerCase())) {
    throw refuse(`a corrected table is one of ${EXTENSIONS.join(", ")}. Give the name one of those endings`);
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
  const { lines, warnings } = correctedTable(model, record, path);
  await writeFileAtomically(path, [Buffer.concat(lines)]);
  return warnings;
}
