import { counted } from "../base/wording.js";

const MISSING_WORDS = new Set(["", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n"]);
const MAY_COMBINE = /[^\0-\u02ff]/;

/** The same letters, whether their accents were saved composed or apart. */
export function composed(text: string): string {
  return MAY_COMBINE.test(text) ? text.normalize("NFC") : text;
}

/** A cell as text, with its spaces kept. An absent cell is "", and a date is ISO 8601. */
export function cellText(cell: unknown): string {
  if (typeof cell === "string") return composed(cell);
  if (cell === null || cell === undefined || Number.isNaN(cell)) return "";
  if (cell instanceof Date) return Number.isNaN(cell.getTime()) ? "" : cell.toISOString().replace("T00:00:00.000Z", "");
  if (typeof cell !== "object") return String(cell);
  if (cell instanceof Float32Array || cell instanceof Float64Array) return JSON.stringify([...cell]);
  return JSON.stringify(cell, (_, value) => (typeof value === "bigint" ? String(value) : value));
}

/** Blank, or one of the marks that programs write for "no value". "None" and "-" are often real categories. */
export function isMissing(cell: unknown): boolean {
  const text = (typeof cell === "string" ? cell : cellText(cell)).trim();
  return text.length <= 4 && MISSING_WORDS.has(text.toLowerCase());
}

/** Missing, or a mark that can only mean "no value" among numbers or dates. */
export function isGap(cell: unknown): boolean {
  return isMissing(cell) || (typeof cell === "string" && /^\s*(?:none|n\.a\.|[-–—.]|--)\s*$/i.test(cell));
}

/** A cell as a message shows it: quoted, on one line, and short. */
export function quoted(cell: unknown): string {
  const text = cellText(cell);
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 57)}…` : text);
}

/** The first few of a list, quoted. */
export function quotedList(cells: readonly unknown[], most = 8): string {
  const shown = cells.slice(0, most).map(quoted).join(", ");
  return cells.length > most ? `${shown} and ${counted(cells.length - most, "other")}` : shown;
}
