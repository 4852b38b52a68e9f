import { InputError } from "../../base/errors.js";
import { counted, isRow } from "../../base/wording.js";
import { cellText } from "../../table/cells.js";
import type { Row } from "../../table/table.js";
import { checkMemory, checkShape, LIMITS, tooLarge } from "../limits.js";

/** What a reader has to say of a file. Notes are short phrases; warnings are sentences. */
export interface Remarks {
  readonly notes: string[];
  readonly warnings: string[];
}

/** A table's body, and the names above it if it has any. */
export interface Body {
  readonly name: string;
  readonly header: readonly unknown[] | undefined;
  readonly records: unknown[][];
  readonly lines: number[];
  /** A row of totals that was taken off the end. */
  readonly totals?: { readonly record: unknown[]; readonly line: number };
}

const CELLS_BETWEEN_CHECKS = 2 ** 15;
/** A long text counts as one more cell for each so many characters. */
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
    for (const cell of record) this.checkSize(cell, line);
    this.emptyRows += this.trailingEmptyRows;
    this.trailingEmptyRows = 0;
    this.records.push(record);
    this.lines.push(line);
  }

  /** Refuses a cell that is too long, and now and then checks the memory left. */
  private checkSize(cell: unknown, line: number): void {
    const length = typeof cell === "string" ? cell.length : 0;
    if (length > LIMITS.cellLength) throw cellTooLong(this.name, line);
    this.sinceCheck += 1 + length / CHARACTERS_PER_CELL;
    if (this.sinceCheck < CELLS_BETWEEN_CHECKS) return;
    this.sinceCheck = 0;
    checkMemory(this.name);
  }
}

export function emptyFile(name: string): InputError {
  return new InputError("unreadable-file", `${name} is empty. Give a file with rows in it.`);
}

function cellTooLong(name: string, line: number) {
  const found = `a cell has more than ${counted(LIMITS.cellLength, "character")}`;
  return tooLarge(`${name}, line ${line}:`, found, "Shorten it, or look for a quote that is never closed.");
}

/** Objects nested deeper than this stay whole. */
const DEEPEST = 32;

/** Parquet's 64-bit integers arrive as BigInt. One too long for a float is likely an id, and keeps its digits. */
function narrow(value: bigint): number | string {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

/** Nested objects become columns such as "user.age". Lists stay whole, as their JSON. */
function flatten(row: Row, put: (column: string, cell: unknown) => void, prefix = "", depth = 0): void {
  for (const [key, value] of Object.entries(row)) {
    if (typeof value === "bigint") put(prefix + key, narrow(value));
    else if (typeof value !== "object" || value === null || value instanceof Date) put(prefix + key, value);
    else if (isRow(value) && depth < DEEPEST) flatten(value, put, `${prefix}${key}.`, depth + 1);
    else put(prefix + key, cellText(value));
  }
}

/** Gathers rows that name their own cells. A column may first appear in any row. */
export class RowCollector {
  readonly grid: Grid;
  private readonly positions = new Map<string, number>();

  constructor(name: string) {
    this.grid = new Grid(name);
  }

  add(row: Row, line: number): void {
    const record: unknown[] = new Array(this.positions.size).fill(null);
    flatten(row, (column, cell) => {
      if (!this.positions.has(column) && this.positions.size <= LIMITS.columns)
        this.positions.set(column, this.positions.size);
      record[this.positions.get(column) ?? LIMITS.columns] = cell;
    });
    this.grid.add(record, line);
  }

  body(remarks: Remarks): Body {
    const { name, records, lines, emptyRows } = this.grid;
    if (records.length === 0) throw emptyFile(name);
    if (emptyRows > 0) remarks.notes.push(`skipped ${counted(emptyRows, "empty row")}`);
    return { name, header: [...this.positions.keys()], records, lines };
  }
}
