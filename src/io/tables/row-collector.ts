import { InputError } from "../../base/errors.js";
import { counted } from "../../base/wording.js";
import { cellText } from "../../table/cells.js";
import { LIMITS } from "../limits.js";
import { Grid, type Remarks } from "./grid.js";
import type { Body } from "./layout.js";

export type JsonObject = Record<string, unknown>;

const DEEPEST = 32;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Parquet's 64-bit integers arrive as BigInt. One too long for a float is likely an id, and keeps its digits. */
function narrow(value: bigint): number | string {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

/** Nested objects become columns such as "user.age". Lists stay whole, as their JSON. */
function flatten(row: JsonObject, put: (column: string, cell: unknown) => void, prefix = "", depth = 0): void {
  for (const [key, value] of Object.entries(row)) {
    if (typeof value === "bigint") put(prefix + key, narrow(value));
    else if (typeof value !== "object" || value === null || value instanceof Date) put(prefix + key, value);
    else if (isObject(value) && !ArrayBuffer.isView(value) && depth < DEEPEST)
      flatten(value, put, `${prefix}${key}.`, depth + 1);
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

  add(row: JsonObject, line: number): void {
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
    if (records.length === 0) throw new InputError("unreadable-file", `${name} is empty. Give a file with rows in it.`);
    if (emptyRows > 0) remarks.notes.push(`skipped ${counted(emptyRows, "empty row")}`);
    return { name, header: [...this.positions.keys()], records, lines };
  }
}
