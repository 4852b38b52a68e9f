import { InputError } from "../errors.js";
import { quotedList } from "../table/cells.js";
import { columnsOf, findColumn, requireColumn } from "../table/columns.js";
import type { Table } from "../table/table.js";
import { shown } from "./fit-checks.js";
import type { FitOptions } from "./fit-options.js";
import type { Description } from "./model-content.js";

export interface Roles {
  readonly columns: readonly string[];
  readonly roles: Description["roles"];
  /** Columns with no role that were not ignored. */
  readonly others: readonly string[];
  readonly categorical: ReadonlySet<string>;
  /** The flag that claimed each column. */
  readonly flags: ReadonlyMap<string, string>;
}

const ROLES = ["label", "id", "text", "weight"] as const;

export function chooseRoles(table: Table, options: FitOptions): Roles {
  const columns = columnsOf(table);
  const listed = (option: "ignore" | "categorical") =>
    new Set([options[option] ?? []].flat().map((name) => requireColumn(table, String(name), `--${option}`)));
  const [ignored, categorical] = [listed("ignore"), listed("categorical")];

  const flags = new Map<string, string>();
  const claim = (column: string, flag: string) => {
    const earlier = flags.get(column);
    if (earlier) {
      throw new InputError(
        "bad-option",
        `Column ${shown(column)} is given to both ${earlier} and ${flag}. Choose one.`,
      );
    }
    flags.set(column, flag);
    return column;
  };
  for (const column of ignored) claim(column, "--ignore");
  for (const column of categorical) claim(column, "--categorical");

  const roles: Partial<Record<(typeof ROLES)[number], string>> = {};
  for (const role of ROLES) {
    const name = options[role];
    if (name !== undefined) roles[role] = claim(requireColumn(table, String(name), `--${role}`), `--${role}`);
  }
  // A column called "weight" is more often kilograms than a row's weight, so it is never taken unasked.
  for (const role of ["label", "id", "text"] as const) {
    const found = roles[role] === undefined ? findColumn(columns, role) : undefined;
    if (found !== undefined && !flags.has(found)) roles[role] = claim(found, role);
  }
  const others = columns.filter((column) => !flags.has(column) || categorical.has(column));
  const label = roles.label ?? (options.matrix !== undefined && columns.length === 1 ? others.pop() : undefined);
  if (label === undefined) throw noColumnFor("label", table, flags);
  return { columns, roles: { ...roles, label }, others, categorical, flags };
}

/** The column that the role's name would find may be there, and taken by another flag. */
export function noColumnFor(role: "label" | "text", table: Table, flags: Roles["flags"]): InputError {
  const list = quotedList(columnsOf(table), 20);
  const usual = findColumn(columnsOf(table), role);
  const flag = usual === undefined ? undefined : flags.get(usual);
  if (flag !== undefined) {
    return new InputError(
      "bad-option",
      `Column ${shown(usual)} is given to ${flag}, so it cannot be the ${role}. ` +
        `Change ${flag}, or name another column with --${role}. The columns are ${list}.`,
    );
  }
  return new InputError(
    "missing-column",
    `${table.source?.name ?? "The table"} has no ${role} column. Name one with --${role}. Its columns are ${list}.`,
  );
}
