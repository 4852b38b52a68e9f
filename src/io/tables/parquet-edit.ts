import { isDeepStrictEqual } from "node:util";
import {
  type FileMetaData,
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
  type SchemaElement,
  type SchemaTree,
} from "hyparquet";
import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import { InputError } from "../../base/errors.js";
import { isRow } from "../../base/wording.js";
import { quoted } from "../../table/cells.js";
import { checkMemory } from "../limits.js";
import { type Edits, lineOf } from "./edits.js";
import type { Body } from "./grid.js";
import { compressorsFor, parquetFile } from "./parquet.js";

/** The writer has its own version of these types. */
type Schema = ParquetWriter["schema"];
type Fields = Record<string, unknown>;

const ROWS_IN_GROUP = 100_000;

/**
 * Takes the meaning off each type but text and lists, so that values pass through as they are stored. As dates, floats
 * and objects, a nanosecond, a long decimal or a map's keys would not survive.
 */
function asStored(metadata: FileMetaData): FileMetaData {
  const schema = metadata.schema.flatMap((element, at): SchemaElement[] => {
    const { converted_type: meaning, logical_type, ...bare } = element;
    if (meaning === "UTF8" || meaning === "LIST") return [element];
    if (bare.type === "INT96") return [{ ...bare, type: "FIXED_LEN_BYTE_ARRAY", type_length: 12 }];
    // A map is stored just as a list of its entries is.
    if (meaning === "MAP") return [{ ...bare, converted_type: "LIST" }];
    if (metadata.schema[at - 1]?.converted_type !== "MAP") return [bare];
    return [
      { ...bare, num_children: 1 },
      { ...bare, repetition_type: "REQUIRED" },
    ];
  });
  const stored = { ...structuredClone(metadata), schema };
  describeChunks(stored);
  return stored;
}

/** Gives each column chunk the type and the path that the schema has for it. */
function describeChunks(metadata: Pick<FileMetaData, "schema" | "row_groups">): void {
  const leavesOf = (node: SchemaTree): SchemaTree[] =>
    node.children.length > 0 ? node.children.flatMap(leavesOf) : [node];
  const leaves = leavesOf(parquetSchema(metadata));
  for (const { columns } of metadata.row_groups) {
    for (const [at, { element, path }] of leaves.entries())
      Object.assign(columns[at].meta_data ?? {}, { type: element.type, path_in_schema: path });
  }
}

async function readStored(bytes: Uint8Array) {
  const file = parquetFile(bytes);
  const metadata = await parquetMetadataAsync(file);
  const stored = asStored(metadata);
  const rows = await parquetReadObjects({
    file,
    metadata: stored,
    compressors: await compressorsFor(stored),
    utf8: false,
  });
  return { metadata, schema: stored.schema, rows };
}

/** The object that holds a column such as "user.age", and its key there. */
function holderOf(row: Fields, column: string): [Fields, string] {
  const outer = Object.keys(row).find((key) => column.startsWith(`${key}.`) && isRow(row[key]));
  if (outer === undefined || Object.hasOwn(row, column)) return [row, column];
  return holderOf(row[outer] as Fields, column.slice(outer.length + 1));
}

/** The writer encodes an integer's logical type in a way that pyarrow refuses. The older annotation means the same. */
function withOlderInteger(element: SchemaElement): SchemaElement {
  const { logical_type: meaning, ...bare } = element;
  if (meaning?.type !== "INTEGER") return element;
  return { ...bare, converted_type: `${meaning.isSigned ? "INT" : "UINT"}_${meaning.bitWidth}` as "INT_8" };
}

function write({ metadata, schema, rows }: Awaited<ReturnType<typeof readStored>>): Buffer {
  const writer = new ByteWriter();
  const parquet = new ParquetWriter({
    writer,
    schema: schema as Schema,
    statistics: false,
    kvMetadata: metadata.key_value_metadata,
  });
  const columnData = Object.keys(rows[0]).map((name) => ({ name, data: rows.map((row) => row[name]) }));
  parquet.write({ columnData, rowGroupSize: ROWS_IN_GROUP });
  parquet.schema = metadata.schema.map(withOlderInteger) as Schema;
  describeChunks(parquet);
  parquet.finish();
  return Buffer.from(writer.getBuffer());
}

/** The file with the same schema and metadata. It is read back, and refused unless every value is as it should be. */
export async function editParquet(bytes: Buffer, body: Body, edits: Edits): Promise<Buffer> {
  const read = await readStored(bytes);
  checkMemory(body.name);
  const rowAt = (row: number): Fields => read.rows[lineOf(body, row) - 1];
  for (const at of edits.columns) {
    const holderAt = (row: number) => holderOf(rowAt(row), String(body.header?.[at]));
    const copies = [...edits.copies].map(([row, from]) => {
      const [holder, key] = holderAt(from);
      return { row, cell: holder[key] };
    });
    for (const { row, cell } of copies) {
      const [holder, key] = holderAt(row);
      holder[key] = cell;
    }
  }
  const removed = new Set([...edits.removed].map(rowAt));
  const rows = read.rows.filter((row) => !removed.has(row));
  const refusal = (what: string, cause?: unknown) =>
    new InputError(
      "unwritable-file",
      `${what} of ${body.name} cannot be written to Parquet as it was. Ask for a name that ends in .jsonl or .csv.`,
      { cause },
    );
  let written: Buffer;
  try {
    written = write({ ...read, rows });
  } catch (cause) {
    throw refusal("A column", cause);
  }
  const { rows: again } = await readStored(written);
  const changed = Object.keys(rows[0]).find((name) =>
    rows.some((row, at) => !isDeepStrictEqual(row[name], again[at]?.[name])),
  );
  if (changed !== undefined) throw refusal(`Column ${quoted(changed)}`);
  return written;
}
