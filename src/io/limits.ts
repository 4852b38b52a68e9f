import { getHeapStatistics } from "node:v8";
import { InputError } from "../base/errors.js";
import { checkMemoryWith } from "../base/memory.js";
import { option } from "../base/options.js";
import { counted } from "../base/wording.js";

const MIB = 2 ** 20;
const GIB = 2 ** 30;

/** Stated in docs/reference/input.md. */
export const LIMITS = {
  /** A table, both as saved and once unpacked. */
  tableBytes: 2 * GIB,
  /** A workbook's XML is parsed as strings, which V8 holds up to 512 MiB. */
  workbookBytes: 500 * MIB,
  /** A matrix, both as saved and once unpacked. WebAssembly's memory could not hold more. */
  matrixBytes: 3 * GIB,
  rows: 10_000_000,
  columns: 20_000,
  cells: 200_000_000,
  cellLength: 10_000_000,
  /** One row of a delimited file. */
  rowBytes: 64 * MIB,
  matrixColumns: 2 ** 25,
} as const;

export function sizeText(bytes: number): string {
  return bytes >= GIB ? `${Number((bytes / GIB).toFixed(1))} GiB` : `${Math.ceil(bytes / MIB)} MiB`;
}

export function tooLarge(place: string, found: string, wayOut = "Use a sample of the rows."): InputError {
  return new InputError("too-large", `${place} ${found}, which is the most that flipset reads. ${wayOut}`);
}

export function checkShape(name: string, rows: number, columns: number): void {
  if (rows > LIMITS.rows) throw tooLarge(name, `has more than ${counted(LIMITS.rows, "row")}`);
  if (columns <= LIMITS.columns && rows * columns <= LIMITS.cells) return;
  const most = columns > LIMITS.columns ? counted(LIMITS.columns, "column") : counted(LIMITS.cells, "cell");
  const asMatrix = `Save the features as .npy or .npz, and pass them with ${option("matrix")}.`;
  throw tooLarge(name, `has more than ${most}`, asMatrix);
}

/** V8 ends the process when its heap is full, so stop while there is still room to say why. */
export function checkMemory(name: string, bytesToCome = 0, wayOut = "Use fewer rows or columns."): void {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  if (used + bytesToCome < 0.8 * limit - 48 * MIB) return;
  throw new InputError(
    "too-large",
    `${name} does not fit in the ${sizeText(limit)} of memory that Node allows itself. ${wayOut} ` +
      `Or raise it with NODE_OPTIONS=--max-old-space-size=${2 * Math.ceil(limit / GIB) * 1024}.`,
  );
}

checkMemoryWith(checkMemory);
