import type { FlipRecord } from "../flip/record.js";
import { rowLogit, sigmoid } from "../model/predict.js";
import { actionsOf, editOf, measureEdits, type RetrainOptions } from "./edits.js";
import { type Model, partsOf } from "./model.js";
import type { Queries } from "./parts.js";

export interface CurvePoint {
  k: number;
  probability: number;
}

export interface CurveOptions extends RetrainOptions {
  /** The most retrainings to spend. A larger set is sampled evenly. Default 24. */
  points?: number;
}

/** The retrained probability after the record's first k changes, from none to all. No point is an estimate. */
export async function probabilityCurve(
  model: Model,
  queries: Queries,
  record: Pick<FlipRecord, "rows" | "action" | "changes">,
  options: CurveOptions = {},
): Promise<CurvePoint[]> {
  const { rows } = record;
  const count = Math.min(rows.length, options.points ?? 24);
  const sizes = Array.from({ length: count }, (_, at) => Math.round(((at + 1) * rows.length) / count));
  const actionOf = actionsOf(record);
  const edits = sizes.map((k) => editOf(rows.slice(0, k), actionOf));
  const probabilityAt = (coefficients: Float64Array) => sigmoid(rowLogit(queries.features, 0, coefficients));
  const retrained = await measureEdits(model, edits, probabilityAt, options);
  return [
    { k: 0, probability: probabilityAt(partsOf(model).coefficients) },
    ...retrained.flatMap((probability, at) => (probability === null ? [] : [{ k: sizes[at], probability }])),
  ];
}
