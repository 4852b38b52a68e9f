export type Method = "search" | "greedy" | "iterative";
export type Action = "remove" | "relabel";

/** `unchanged` comes only from a what-if that leaves the decision as it was. Later releases may add statuses. */
export type Status = "flipped" | "unconfirmed" | "not-found" | "impossible" | "unchanged";

export interface Prediction {
  label: string;
  /** Of the positive class. */
  probability: number;
}

/** Everything needed to rebuild the query: its `text` or `values`, or its ready-made `features`. */
export interface RecordQuery {
  id: string;
  text?: string;
  /** The cells that the features are made from, by column. */
  values?: Record<string, string | number | boolean | null>;
  /** Every column's value, or with `indices` only the non-zero ones. */
  features?: { data: number[]; indices?: number[] };
  /** The true label, where the test file has one. */
  label?: string;
}

/** Row ids in training order. A long list is given as the SHA-256 of its JSON. */
export type IdList = string[] | { count: number; hash: string };

/** The whole question. Bounds hold only under it. Options that were not given are left out. */
export interface Settings {
  positive: string;
  threshold: number;
  margin: number;
  maxK?: number;
  timeLimit?: number;
  moveParameters?: true;
  prove?: true;
  protect?: IdList;
  only?: IdList;
  groupBy?: string;
  /** On an alternative: the rows of the sets before it, which it may not use. */
  exclude?: IdList;
}

export interface Change {
  row: number;
  action: Action;
  /** The new label, or null for a removal. */
  to: string | null;
  reason: string | null;
}

export interface Groups {
  column: string;
  values: string[];
  count: number;
  /** No fewer groups flip the prediction. */
  lowerBound: number;
}

/** What a reviewer wants beside a row. Both probabilities come from retraining. */
export interface RowEvidence {
  row: number;
  id: string;
  label: string;
  /** How far the query's probability moves when this row alone is changed; null if a class would be left empty. */
  effect: number | null;
  /** The probability of the row's own label under a model trained without it; null likewise. */
  leaveOneOut: number | null;
  /** The row's content, and the words or columns it shares with the query. All left out when redacted. */
  text?: string;
  values?: Record<string, string | number | boolean | null>;
  shared?: string[];
}

export interface FlipRecord {
  format: 1;
  model: string;
  query: RecordQuery;
  method: Method | "whatif";
  action: Action | "mixed";
  settings: Settings;
  status: Status;
  before: Prediction;
  /** Always from retraining, never from an estimate. */
  after: Prediction | null;
  k: number | null;
  /** Proved: no smaller set flips the prediction. */
  lowerBound: number;
  /** Positions among the training rows, from 0, most effective first. */
  rows: number[];
  ids: string[];
  iterations: number;
  /** Why there is no set. */
  reason?: string;
  warnings?: string[];
  groups?: Groups;
  changes?: Change[];
  evidence?: RowEvidence[];
  alternatives?: FlipRecord[];
  /** For a model imported with `deployed`: the production model's answer, and whether it is the same decision. */
  deployed?: Prediction & { agrees: boolean };
}
