import { statSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../base/errors.js";
import { counted } from "../base/wording.js";
import { handOver } from "../features/ready-made.js";
import { loadModel } from "../io/model-file.js";
import { checkWritable, writeFileAtomically } from "../io/write-file.js";
import { judgeOf } from "../judge/choose.js";
import { type Matrix, sliceRows } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Query } from "../query/options.js";
import { prepareQuery, readQueries } from "../query/queries.js";
import { type GivenRows, givenRows } from "../query/statistic.js";
import type { FlipRecord } from "../record/record.js";
import type { ShiftRecord } from "../record/shift.js";
import { fileWarnings, readIds } from "../table/ids.js";
import { columnsOf, findColumn, type Table } from "../table/table.js";
import type { ModelFlags, OutputFlags, QueryFlags, TableFlags } from "./flags.js";
import { namedFacts } from "./names.js";
import { withProgress, withStatus } from "./progress.js";
import { warn } from "./terminal.js";

export function openModel(path: string, flags: ModelFlags = {}): Promise<Model> {
  return loadModel(path, { vectors: flags.vectors, encoder: flags.encoder });
}

export async function readTableFile(path: string, flags: TableFlags): Promise<Table> {
  const { readTable } = await import("../io/read-table.js");
  const { delimiter, encoding, sheet, header, index } = flags;
  return readTable(path, { delimiter, encoding, sheet, header, index });
}

export async function readMatrixFile(path: string | undefined): Promise<Matrix | undefined> {
  if (path === undefined) return undefined;
  const { readMatrix } = await import("../io/read-matrix.js");
  return handOver(await readMatrix(path));
}

/** The wait for a trainer's first training. A built-in model has none. */
function whileTraining<T>({ summary }: Model, work: () => Promise<T>): Promise<T> {
  return summary.trainer ? withStatus("Training on all the rows…", work) : work();
}

/** The queries with the judge's first predictions. */
export function predicted(model: Model, queries: Queries): Promise<Queries> {
  return whileTraining(model, () => judgeOf(model).prepare(queries, {}));
}

type TestFlags = TableFlags & { limit?: number; matrixOption?: string };

/** A test file's rows, and each as a query, not yet `predicted`. Prints the reader's warnings. */
export async function readTestRows(model: Model, path: string, flags: TestFlags): Promise<GivenRows> {
  const table = await readTableFile(path, flags);
  warn(fileWarnings(table, idColumnOf(model, table)));
  const matrix = await readMatrixFile(flags.matrix);
  const queries = await withProgress("Embedding", (onProgress) =>
    readQueries(model, table, { matrix, matrixOption: flags.matrixOption, limit: flags.limit, onProgress }),
  );
  return givenRows(table, queries, "test");
}

export const readTestFile = async (model: Model, path: string, flags: TestFlags): Promise<Queries> =>
  (await readTestRows(model, path, flags)).queries;

function parseQueryJson(json: string): Query {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    // Refused below, in the same words as any other value that is not an object.
  }
  if (typeof value === "object" && value !== null) return value as Query;
  throw new InputError("bad-query", `--query ${json} is not a JSON object. Write it as '{"age": 41, "job": "nurse"}'.`);
}

function idColumnOf(model: Model, table: Table): string | undefined {
  const columns = columnsOf(table);
  return findColumn(columns, model.roles.id ?? "id") ?? findColumn(columns, "id");
}

function positionOf(model: Model, table: Table, path: string, id: string): number {
  const column = idColumnOf(model, table);
  const ids = readIds(table, column);
  const position = ids.indexOf(id.trim());
  if (position >= 0) return position;
  const known =
    column === undefined
      ? `It has no id column, so give a position from 0 to ${table.length - 1}.`
      : `Ids are in its column "${column}", such as "${ids[0]}".`;
  throw new InputError("bad-id", `${path} has no row "${id}". ${known}`);
}

async function readRow(model: Model, path: string, id: string, flags: TableFlags): Promise<Queries> {
  const table = await readTableFile(path, flags);
  warn(fileWarnings(table, idColumnOf(model, table)));
  const position = positionOf(model, table, path, id);
  const matrix = await readMatrixFile(flags.matrix);
  if (matrix && matrix.shape[0] !== table.length) {
    const sizes = `${flags.matrix} has ${counted(matrix.shape[0], "row")}, but ${path} has ${table.length}`;
    throw new InputError("bad-matrix", `${sizes}. They must go row for row.`);
  }
  // Only this row is featurised, since embedding a whole file can take minutes.
  const source = table.source && { ...table.source, lines: [table.source.lines[position]] };
  const row: Table = Object.defineProperty([table[position]], "source", { value: source });
  const queries = await readQueries(model, row, { matrix: matrix && sliceRows(matrix, position, position + 1) });
  return predicted(model, { ...queries, records: [{ ...queries.records[0], id: id.trim() }] });
}

/** The one query that a text, --query, or --from and --row give. */
export async function readQuery(model: Model, text: string | undefined, flags: QueryFlags): Promise<Queries> {
  const { query, from, row } = flags;
  const ways = "a text in quotes, --query JSON, or --from FILE --row ID";
  if ((from === undefined) !== (row === undefined)) {
    throw new InputError("bad-query", "--from and --row go together, as in --from test.csv --row 17.");
  }
  if ([text, query, from].filter((given) => given !== undefined).length > 1) {
    throw new InputError("bad-query", `The case is given twice. Give only one of ${ways}.`);
  }
  if (from !== undefined && row !== undefined) return readRow(model, from, row, flags);
  const matrix = await readMatrixFile(flags.matrix);
  const given = query === undefined ? (text ?? matrix) : parseQueryJson(query);
  if (given === undefined) throw new InputError("bad-query", `Which case? Give ${ways}.`);
  return whileTraining(model, () => prepareQuery(model, given, given === matrix ? {} : { matrix }));
}

/** The same for two names of one file, through links too. */
function identityOf(path: string): string {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return resolve(path);
  }
}

/** Before any work: each output, given by its flag, can be written and is neither an input nor another output. */
export async function checkOutputs(
  outputs: Readonly<Record<string, string | undefined>>,
  inputs: readonly (string | undefined)[],
  workFiles: readonly string[] = [],
): Promise<void> {
  const taken = new Map<string, string>();
  for (const input of inputs) if (input !== undefined) taken.set(identityOf(input), `the input ${input}`);
  for (const [flag, path] of Object.entries(outputs)) {
    if (path === undefined) continue;
    if (path === "" || path === "-") throw new InputError("bad-option", `${flag} needs a file's name, not "${path}".`);
    const clash = taken.get(identityOf(path));
    if (clash) throw new InputError("unwritable-file", `${flag} ${path} would replace ${clash}. Choose another name.`);
    taken.set(identityOf(path), `the file that ${flag} writes`);
    await checkWritable(path);
  }
  for (const path of workFiles) {
    const clash = taken.get(identityOf(path));
    if (clash)
      throw new InputError("unwritable-file", `The work in progress would replace ${clash}. Choose another -o.`);
  }
}

/** The report on one record, if --report asks for it. */
export async function writeReport(
  model: Model,
  record: FlipRecord | ShiftRecord,
  modelPath: string,
  flags: OutputFlags,
): Promise<void> {
  const { report, redact } = flags;
  if (report === undefined) return;
  const options = { redact, names: namedFacts(model, flags).names, modelPath, reportPath: report };
  const page =
    record.method === "shift"
      ? (await import("../report/shift-report.js")).shiftReport(model, record, options)
      : await (await import("../report/explain-report.js")).explainReport(model, record, options);
  await writeFileAtomically(report, page);
}
