import type { Estimator } from "../record/record.js";
import type { StoredCell } from "../table/table.js";
import type { Model } from "./model.js";

/** What Python knows of a model beyond its rows. None of it is in the model's hash or its file. */
interface Attached {
  estimator?: Estimator;
  /** Columns that serve only to group the rows. */
  readonly groupings: Map<string, readonly StoredCell[]>;
}

export const attachedTo = (model: Model): Attached => model.memo.of(attachedTo, () => ({ groupings: new Map() }));

/** A record's `estimator`. */
export function estimatorOf(model: Model): Pick<Attached, "estimator"> {
  const { estimator } = attachedTo(model);
  return estimator ? { estimator } : {};
}

/** The cells that a record's `groupBy` names. */
export const groupCells = (model: Model, column: string): readonly StoredCell[] | undefined =>
  attachedTo(model).groupings.get(column) ?? model.columns.get(column);
