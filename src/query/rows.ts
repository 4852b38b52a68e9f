import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { counted, shown } from "../base/wording.js";
import { type ColumnKind, categoryReader, inFormatOf, isNumeric, plainCell } from "../features/column-kinds.js";
import { tableColumnNames, textsOf } from "../features/columns.js";
import type { Model } from "../model/model.js";
import type { RecordQuery } from "../record/record.js";
import { cellText, isMissing, quotedList } from "../table/cells.js";
import { readIds } from "../table/ids.js";
import { isUnlabelled, matchLabel } from "../table/labels.js";
import { testMeasurements } from "../table/measurements.js";
import { columnsOf, delimiterAdvice, findColumn, type StoredCell, storedColumn, type Table } from "../table/table.js";

export interface ReadRows {
  readonly records: RecordQuery[];
  readonly warnings: string[][];
  readonly hasIds: boolean;
}

/** The table's column for a training column. */
type Locate = (name: string | undefined) => string | undefined;

/** Takes from each row what the model needs. With ready-made features, that is only its id, label and caption. */
export function recordsOfRows(model: Model, table: Table, hasMatrix: boolean): ReadRows {
  const columns = columnsOf(table);
  const locate = locatorFor(model, table, columns);
  const { roles, recipe } = model;
  const orNamed = (role: "id" | "label" | "text") => locate(roles[role]) ?? unclaimed(model, columns, role);
  const idColumn = orNamed("id");
  const records: RecordQuery[] = readIds(table, idColumn).map((id) => ({ id }));
  const warnings: string[][] = records.map(() => []);

  if (hasMatrix) {
    // A model that can read text must not show one that its answer does not come from.
    addTexts(records, table, recipe.kind === "matrix" ? orNamed("text") : undefined);
  } else if (recipe.kind === "table") {
    const absent = absentColumns(model, table, columns, tableColumnNames(recipe), locate);
    for (const list of absent.length > 0 ? warnings : [])
      list.push(`Not given, so taken as missing: ${quotedList(absent)}.`);
    addTexts(records, table, locate(recipe.text?.name));
    const cells = recipe.columns.map((column) => plainCells(model, table, column, locate(column.name)));
    records.forEach((record, row) => {
      record.values = Object.fromEntries(recipe.columns.map(({ name }, at) => [name, cells[at][row]]));
    });
  } else {
    const column = orNamed("text");
    if (column === undefined) throw lacks(model, table, columns, [roles.text as string]);
    addTexts(records, table, column);
  }
  addLabels({ records, warnings }, table, orNamed("label"), model);
  return { records, warnings, hasIds: idColumn !== undefined };
}

function locatorFor({ manifest, roles }: Model, table: Table, columns: readonly string[]): Locate {
  const trained = manifest.columns;
  if (table.source?.hasHeader === false) {
    const layouts = [trained, trained.filter((name) => name !== roles.label), [roles.text]];
    const layout = layouts.find((names) => names.length === columns.length) ?? [];
    return (name) => (name === undefined ? undefined : columns[layout.indexOf(name)]);
  }
  const exact = new Set(columns);
  return (name) => {
    if (name === undefined || exact.has(name)) return name;
    // "2" was a position in a training file without a header. It says nothing about a table that has one.
    const found = /^\d+$/.test(name) ? undefined : findColumn(columns, name);
    return found !== undefined && trained.includes(found) ? undefined : found;
  };
}

/** A column called "id", "label" or "text", unless the model knows that name as something else. */
function unclaimed({ manifest }: Model, columns: readonly string[], role: string): string | undefined {
  return findColumn(manifest.columns, role) === undefined ? findColumn(columns, role) : undefined;
}

/** Rows given as values may leave a cell out. A file may not, and nor may a row with a name that looks mistyped. */
function absentColumns(model: Model, table: Table, columns: string[], needed: string[], locate: Locate): string[] {
  const absent = needed.filter((name) => locate(name) === undefined);
  if (absent.length === 0) return absent;
  const known = new Set([...model.manifest.columns, "id", "label"].map(locate));
  const hasStrangers = columns.some((column) => !known.has(column));
  if (table.source || hasStrangers || absent.length === needed.length) throw lacks(model, table, columns, absent);
  return absent;
}

function lacks({ manifest }: Model, table: Table, columns: readonly string[], names: readonly string[]): InputError {
  const trained = manifest.columns;
  const advice = delimiterAdvice(table);
  let found = `It has ${quotedList(columns, 20) || "none"}.${advice} ${advice ? "Otherwise use" : "Use"} the training table's names.`;
  if (!advice && table.source?.hasHeader === false) {
    found =
      `It has no header, and ${counted(columns.length, "column")} where the training table has ${trained.length}. ` +
      `Give the same columns in the same order, or pass ${option("header", "true")} if its first row names them.`;
  } else if (!advice && table.source && trained.every((name, at) => name === String(at + 1))) {
    found = `Its first row was read as a header, and the training table had none. Pass ${option("header", "false")}.`;
  }
  return new InputError(
    "missing-column",
    `${table.source?.name ?? "The query"} has no column ${quotedList(names)}, which the model was trained on. ${found}`,
  );
}

/** The cells as the training rows would spell them. */
function plainCells(model: Model, table: Table, trained: ColumnKind, column: string | undefined): StoredCell[] {
  if (column === undefined) return table.map(() => null);
  const kind = isNumeric(trained) ? inFormatOf(table, column, trained) : trained;
  const cells = storedColumn(table, column).map((cell) => plainCell(kind, cell));
  if (kind.kind !== "category" || !model.manifest.summary.matchesSpellings) return cells;
  const read = categoryReader(kind);
  return cells.map((cell) => (isMissing(cell) || read(cell) === cellText(cell) ? cell : read(cell)));
}

function addTexts(records: RecordQuery[], table: Table, column: string | undefined): void {
  if (column === undefined) return;
  textsOf(storedColumn(table, column)).forEach((text, row) => {
    records[row].text = text;
  });
}

function addLabels(
  { records, warnings }: Omit<ReadRows, "hasIds">,
  table: Table,
  column: string | undefined,
  { classes, summary }: Model,
): void {
  if (column === undefined) return;
  const numbers = summary.settings.regression && testMeasurements(table, column);
  storedColumn(table, column).forEach((cell, row) => {
    const label = numbers ? numbers[row]?.toString() : matchLabel(cell, classes);
    if (label !== undefined) records[row].label = label;
    else if (!isUnlabelled(cell)) {
      const wanted = numbers ? "a number" : `one of ${shown(classes)}`;
      warnings[row].push(`The label ${shown(cell)} is not ${wanted}, so the row counts as unlabelled.`);
    }
  });
}
