import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { shown } from "../base/wording.js";
import type { Manifest } from "../model/manifest.js";
import { quotedList } from "../table/cells.js";
import { detectNumberFormat, parseNumber } from "../table/numbers.js";
import {
  columnsOf,
  delimiterAdvice,
  findColumn,
  placeOf,
  requireColumn,
  storedColumn,
  type Table,
} from "../table/table.js";
import type { FitOptions } from "./options.js";

export interface Roles {
  readonly columns: readonly string[];
  readonly roles: Manifest["roles"];
  /** Columns with no role that were not ignored. */
  readonly others: readonly string[];
  readonly categorical: ReadonlySet<string>;
  /** The option that claimed each column. */
  readonly claims: ReadonlyMap<string, string>;
}

const ROLES = ["label", "id", "text", "weight"] as const;

export function chooseRoles(table: Table, options: FitOptions): Roles {
  const columns = columnsOf(table);
  const listed = (name: "ignore" | "categorical") =>
    new Set([options[name] ?? []].flat().map((column) => requireColumn(table, String(column), name)));
  const [ignored, categorical] = [listed("ignore"), listed("categorical")];

  const claims = new Map<string, string>();
  const claim = (column: string, claimant: string) => {
    const earlier = claims.get(column);
    if (earlier) {
      throw new InputError(
        "bad-option",
        `Column ${shown(column)} is given to both ${earlier} and ${claimant}. Choose one.`,
      );
    }
    claims.set(column, claimant);
    return column;
  };
  for (const column of ignored) claim(column, option("ignore"));
  for (const column of categorical) claim(column, option("categorical"));

  const roles: Partial<Record<(typeof ROLES)[number], string>> = {};
  for (const role of ROLES) {
    const name = options[role];
    if (name !== undefined) roles[role] = claim(requireColumn(table, String(name), role), option(role));
  }
  // A column called "weight" is more often kilograms than a row's weight, so it is never taken unasked.
  for (const role of ["label", "id", "text"] as const) {
    const found = roles[role] === undefined ? findColumn(columns, role) : undefined;
    if (found !== undefined && !claims.has(found)) roles[role] = claim(found, role);
  }
  const others = columns.filter((column) => !claims.has(column) || categorical.has(column));
  const label = roles.label ?? (options.matrix !== undefined && columns.length === 1 ? others.pop() : undefined);
  if (label === undefined) throw noColumnFor("label", table, claims);
  return { columns, roles: { ...roles, label }, others, categorical, claims };
}

/** The column that the role's name would find may be there, and taken by another option. */
export function noColumnFor(role: "label" | "text", table: Table, claims: Roles["claims"]): InputError {
  const list = quotedList(columnsOf(table), 20);
  const usual = findColumn(columnsOf(table), role);
  const claimant = usual === undefined ? undefined : claims.get(usual);
  if (claimant !== undefined) {
    return new InputError(
      "bad-option",
      `Column ${shown(usual)} is given to ${claimant}, so it cannot be the ${role}. ` +
        `Change ${claimant}, or name another column with ${option(role)}. The columns are ${list}.`,
    );
  }
  return new InputError(
    "missing-column",
    `${table.source?.name ?? "The table"} has no ${role} column. Name one with ${option(role)}. Its columns are ${list}.${delimiterAdvice(table)}`,
  );
}

const LARGEST_WEIGHT = 1e12;

export function readWeights(table: Table, column: string | undefined): Float64Array {
  if (column === undefined) return new Float64Array(table.length).fill(1);
  const cells = storedColumn(table, column);
  const areNumbers = cells.every((cell) => parseNumber(cell) !== undefined);
  const format = areNumbers ? detectNumberFormat(table, column) : undefined;
  const weights = Float64Array.from(cells, (cell) => parseNumber(cell, format) ?? Number.NaN);
  const row = weights.findIndex((weight) => !(weight >= 0 && weight <= LARGEST_WEIGHT));
  if (row === -1) return weights;
  throw new InputError(
    "bad-value",
    `${placeOf(table, row)}: the weight in column ${shown(column)} is ${shown(cells[row] ?? "")}. ` +
      `A weight must be a number from 0 to ${LARGEST_WEIGHT.toExponential()}.`,
  );
}
