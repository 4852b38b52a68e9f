import { type FileMetaData, parquetMetadataAsync, parquetReadObjects } from "hyparquet";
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
async function compressorsFor({ row_groups: groups }: FileMetaData) {
  const codecs = groups.flatMap((group) => group.columns.map((chunk) => chunk.meta_data?.codec));
  if (codecs.every((codec) => codec === "SNAPPY" || codec === "UNCOMPRESSED")) return undefined;
  return (await import("hyparquet-compressors")).compressors;
}

export async function readParquet(bytes: Uint8Array, name: string, remarks: Remarks): Promise<Body> {
  remarks.notes.push("Parquet", "lines are rows, counted from 1");
  const file = {
    byteLength: bytes.length,
    slice: (start: number, end?: number) => new Uint8Array(bytes.subarray(start, end)).buffer,
  };
  const rows = new RowCollector(name);
  try {
    const metadata = await parquetMetadataAsync(file);
    checkDeclaredSizes(metadata, name);
    const compressors = await compressorsFor(metadata);
    let done = 0;
    for (const group of metadata.row_groups) {
      const cells = group.columns.reduce((total, chunk) => total + Number(chunk.meta_data?.num_values ?? 0), 0);
      checkMemory(name, Number(group.total_byte_size) + BYTES_PER_CELL * cells);
      const range = { rowStart: done, rowEnd: done + Number(group.num_rows) };
      for (const row of await parquetReadObjects({ file, metadata, compressors, ...range })) rows.add(row, ++done);
    }
  } catch (error) {
    throw damaged(name, "Parquet", error);
  }
  return rows.body(remarks);
}
