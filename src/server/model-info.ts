import { basename } from "node:path";
import { counted } from "../base/wording.js";
import { judgeOf } from "../judge/choose.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { cellText, isMissing } from "../table/cells.js";
import type { StoredCell } from "../table/table.js";
import type { CaseInput, Field, ModelInfo } from "./protocol.js";
import type { Session } from "./session.js";

const MAX_SUGGESTIONS = 200;

export function modelInfo({ model, tests, costly, options: { modelPath, names } }: Session): ModelInfo {
  const { trainer, rebuildFeatures } = judgeOf(model).settings;
  const { regression } = model.summary.settings;
  return {
    hash: model.hash,
    name: modelPath === undefined ? null : basename(modelPath),
    classes: model.classes,
    judge: trainer ? "trainer" : rebuildFeatures ? "rebuilt" : "solver",
    costly,
    gives: model.summary.trainer?.gives ?? (regression ? "values" : "probabilities"),
    ...(regression && { passMark: model.threshold }),
    names,
    labelColumn: model.roles.label,
    threshold: model.threshold,
    trainingRows: model.problem.labels.length,
    testRows: tests?.records.length ?? 0,
    input: inputOf(model),
    warnings: model.warnings,
    testWarnings: tests ? testWarningsOf(tests) : [],
  };
}

/** Warnings that differ only in the values that they quote are of one kind. */
function testWarningsOf({ records, warnings }: Queries): string[] {
  const kinds = new Map<string, { first: string; rows: Set<number> }>();
  warnings.forEach((list, row) => {
    for (const warning of list) {
      const kind = warning.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.,]*/g, "");
      const seen = kinds.get(kind) ?? { first: `Test case ${records[row].id}: ${warning}`, rows: new Set() };
      seen.rows.add(row);
      kinds.set(kind, seen);
    }
  });
  return [...kinds.values()].map(({ first, rows }) =>
    rows.size > 1 ? `${first} Likewise in ${counted(rows.size - 1, "other case")}.` : first,
  );
}

function inputOf(model: Model): CaseInput {
  const { recipe, problem } = model;
  if (recipe.kind === "matrix") return { kind: "matrix", features: problem.features.shape[1] };
  if (recipe.kind !== "table") return { kind: "text" };
  const fields: Field[] = recipe.columns.map(({ name, kind }) => {
    const cells = model.columns.get(name) ?? [];
    return { name, kind, examples: kind === "category" ? commonest(cells) : firstValue(cells) };
  });
  if (recipe.text) fields.push({ name: recipe.text.name, kind: "text", examples: [] });
  return { kind: "form", fields };
}

function firstValue(cells: readonly StoredCell[]): string[] {
  const cell = cells.find((cell) => !isMissing(cell));
  return cell === undefined ? [] : [cellText(cell)];
}

function commonest(cells: readonly StoredCell[]): string[] {
  const counts = new Map<string, number>();
  for (const cell of cells) {
    const text = cellText(cell);
    if (!isMissing(cell)) counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  const ranked = [...counts].sort((a, b) => b[1] - a[1]);
  return ranked.slice(0, MAX_SUGGESTIONS).map(([value]) => value);
}
