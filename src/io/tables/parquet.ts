import {
  type AsyncBuffer,
  type FileMetaData,
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
} from "hyparquet";
import { checkMemory, checkShape, LIMITS, sizeText, tooLarge } from "../limits.js";
import { damaged } from "../read-file.js";
import { type Body, type Remarks, RowCollector } from "./grid.js";

/** The heap that a cell takes while its group of rows is decoded. */
const BYTES_PER_CELL = 40;

/** The footer declares every size, so a file past the limits is refused before any of it is unpacked. */
function checkDeclaredSizes({ row_groups: groups }: FileMetaData, name: string): void {
  const chunks = groups.flatMap((group) => group.columns);
  const rows = groups.reduce((total, group) => total + Number(group.num_rows), 0);
  checkShape(name, rows, groups[0]?.columns.length ?? 0);
  const size = chunks.reduce((total, chunk) => total + Number(chunk.meta_data?.total_uncompressed_size ?? 0), 0);
  if (size > LIMITS.tableBytes) throw tooLarge(name, `unpacks to more than ${sizeText(LIMITS.tableBytes)}`);
}

/** hyparquet knows Snappy, the usual codec. The others load only for a file that uses one. */
export async function compressorsFor({ row_groups: groups }: FileMetaData) {
  const codecs = groups.flatMap((group) => group.columns.map((chunk) => chunk.meta_data?.codec));
  if (codecs.every((codec) => codec === "SNAPPY" || codec === "UNCOMPRESSED")) return undefined;
  return (await import("hyparquet-compressors")).compressors;
}

/** Fewer digits than this always fit in a float. */
const LONG_PRECISION = 16;

/**
 * hyparquet rounds every decimal to a float. This unmarks the long ones in the schema, so that they come as their
 * unscaled integers, and gives each such column's scale.
 */
function unmarkLongDecimals(metadata: FileMetaData): Map<string, number> {
  const scales = new Map<string, number>();
  for (const { element } of parquetSchema(metadata).children) {
    const { converted_type: type, precision = 0, repetition_type: repetition } = element;
    if (type !== "DECIMAL" || precision < LONG_PRECISION || repetition === "REPEATED") continue;
    scales.set(element.name, element.scale ?? 0);
    element.converted_type = undefined;
    // Otherwise the bytes would be decoded as text.
    if (element.type === "BYTE_ARRAY") element.type = "FIXED_LEN_BYTE_ARRAY";
  }
  return scales;
}

/** A whole number stays exact, as it may be an id. */
function decimalOf(cell: unknown, scale: number): unknown {
  const unscaled =
    cell instanceof Uint8Array
      ? BigInt.asIntN(8 * cell.length, BigInt(`0x0${Buffer.from(cell).toString("hex")}`))
      : cell;
  if (typeof unscaled !== "bigint") return cell;
  const [rounded, unit] = [Number(unscaled) / 10 ** scale, 10n ** BigInt(scale)];
  return Math.abs(rounded) > Number.MAX_SAFE_INTEGER && unscaled % unit === 0n ? unscaled / unit : rounded;
}

export function parquetFile(bytes: Uint8Array): AsyncBuffer {
  return { byteLength: bytes.length, slice: (start, end) => new Uint8Array(bytes.subarray(start, end)).buffer };
}

export async function readParquet(bytes: Uint8Array, name: string, remarks: Remarks): Promise<Body> {
  remarks.notes.push("Parquet", "lines are rows, counted from 1");
  const file = parquetFile(bytes);
  const rows = new RowCollector(name);
  try {
    const metadata = await parquetMetadataAsync(file);
    checkDeclaredSizes(metadata, name);
    const compressors = await compressorsFor(metadata);
    const scales = unmarkLongDecimals(metadata);
    let done = 0;
    for (const group of metadata.row_groups) {
      const cells = group.columns.reduce((total, chunk) => total + Number(chunk.meta_data?.num_values ?? 0), 0);
      checkMemory(name, Number(group.total_byte_size) + BYTES_PER_CELL * cells);
      const range = { rowStart: done, rowEnd: done + Number(group.num_rows) };
      for (const row of await parquetReadObjects({ file, metadata, compressors, ...range })) {
        for (const [column, scale] of scales) row[column] = decimalOf(row[column], scale);
        rows.add(row, ++done);
      }
    }
  } catch (error) {
    throw damaged(name, "Parquet", error);
  }
  return rows.body(remarks);
}
