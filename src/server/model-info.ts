import { basename } from "node:path";
import { type ModelParts, partsOf } from "../api/model.js";
import type { StoredCell } from "../api/parts.js";
import { cellText, isMissing } from "../table/cells.js";
import type { CaseInput, Field, ModelInfo } from "./protocol.js";
import type { Session } from "./session.js";

const MAX_SUGGESTIONS = 200;

export function modelInfo({ model, modelPath, tests }: Session): ModelInfo {
  const parts = partsOf(model);
  return {
    hash: model.hash,
    name: modelPath === undefined ? null : basename(modelPath),
    classes: model.classes,
    threshold: model.threshold,
    trainingRows: parts.problem.labels.length,
    testRows: tests?.records.length ?? 0,
    input: inputOf(parts),
    warnings: model.warnings,
  };
}

function inputOf(parts: ModelParts): CaseInput {
  const { recipe, problem } = parts;
  if (recipe.kind === "matrix") return { kind: "matrix", features: problem.features.shape[1] };
  if (recipe.kind !== "table") return { kind: "text" };
  const fields: Field[] = recipe.columns.map(({ name, kind }) => {
    const cells = parts.columns.get(name) ?? [];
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
