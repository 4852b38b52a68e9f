import { InputError } from "../errors.js";
import type { Row, Table } from "../table/table.js";

/** A value as a message shows it: short, and never the cause of a second error. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (Array.isArray(value)) {
    const isShort = value.length <= 4 && value.every((item) => typeof item !== "object");
    return isShort ? `[${value.map(shown).join(", ")}]` : "a list";
  }
  if (typeof value === "function") return "a function";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

export function isRow(value: unknown): value is Row {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function checkTable(rows: unknown, what: string): asserts rows is Table {
  if (!Array.isArray(rows)) {
    throw new InputError("bad-value", `The ${what} must be an array of objects, one a row, but got ${shown(rows)}.`);
  }
  for (let row = 0; row < rows.length; row++) {
    if (isRow(rows[row])) continue;
    throw new InputError(
      "bad-value",
      `Row ${row} of the ${what} is ${shown(rows[row])}. Give each row as an object of cells by column name.`,
    );
  }
}
