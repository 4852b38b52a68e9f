import type { RecordQuery } from "../flip/record.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Problem } from "../model/problem.js";

export type StoredCell = string | number | boolean | null;

/** What the search, the evidence and the reports need of a model, however it was made. */
export interface CoreParts {
  /** "sha256:…" of the training rows, features, weights and settings. */
  readonly hash: string;
  readonly problem: Problem;
  readonly coefficients: Float64Array;
  readonly threshold: number;
  /** Negative, then positive. */
  readonly classes: readonly [string, string];
  readonly ids: readonly string[];
  /** The training table, column by column in file order. */
  readonly columns: ReadonlyMap<string, readonly StoredCell[]>;
  readonly roles: { readonly label?: string; readonly id?: string; readonly text?: string; readonly weight?: string };
  /** The production model, when one was imported. */
  readonly deployed?: { readonly coefficients: Float64Array };
}

/** Queries as the search takes them. The three fields go row for row. */
export interface Queries {
  readonly features: Matrix;
  readonly records: readonly RecordQuery[];
  readonly warnings: readonly (readonly string[])[];
}
