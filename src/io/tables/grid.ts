import { counted } from "../../base/wording.js";
import { checkMemory, checkShape, LIMITS, tooLarge } from "../limits.js";

/** What a reader has to say of a file. Notes are short phrases; warnings are sentences. */
export interface Remarks {
  readonly notes: string[];
  readonly warnings: string[];
}

const CELLS_BETWEEN_CHECKS = 2 ** 15;
const CHARACTERS_PER_CELL = 64;

export function isEmpty(cell: unknown): boolean {
  return cell === null || cell === undefined || (typeof cell === "string" && cell.trim() === "");
}

/** A file's rows as lists of cells, before any is taken for a header. It enforces the limits as it grows. */
export class Grid {
  readonly records: unknown[][] = [];
  readonly lines: number[] = [];
  /** Empty rows above the last record. They are counted and not kept. */
  emptyRows = 0;
  private trailingEmptyRows = 0;
  private width = 0;
  private sinceCheck = 0;

  constructor(readonly name: string) {}

  add(record: unknown[], line: number): void {
    this.width = Math.max(this.width, record.length);
    // The header is not one of the rows.
    checkShape(this.name, this.records.length, this.width);
    if (record.every(isEmpty)) {
      if (++this.trailingEmptyRows > LIMITS.rows) checkShape(this.name, this.trailingEmptyRows, 0);
      return;
    }
    for (const cell of record) this.weigh(cell, line);
    this.emptyRows += this.trailingEmptyRows;
    this.trailingEmptyRows = 0;
    this.records.push(record);
    this.lines.push(line);
  }

  private weigh(cell: unknown, line: number): void {
    const length = typeof cell === "string" ? cell.length : 0;
    if (length > LIMITS.cellLength) throw cellTooLong(this.name, line);
    this.sinceCheck += 1 + length / CHARACTERS_PER_CELL;
    if (this.sinceCheck < CELLS_BETWEEN_CHECKS) return;
    this.sinceCheck = 0;
    checkMemory(this.name);
  }
}

export function cellTooLong(name: string, line: number) {
  const found = `a cell has more than ${counted(LIMITS.cellLength, "character")}`;
  return tooLarge(`${name}, line ${line}:`, found, "Shorten it, or look for a quote that is never closed.");
}
