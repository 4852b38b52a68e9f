// What the JSON API answers. Types only, so that the page can share them.
import type { RetrainingProgress } from "../judge/judge.js";
import type {
  FlipRecord,
  OtherDecisions,
  Prediction,
  RepairRecord,
  Settings,
  Status,
  TrainingRow,
} from "../record/record.js";

export interface Field {
  name: string;
  kind: "number" | "date" | "list" | "category" | "text";
  /** The commonest values of a category, or one value that shows how a number or date is written. */
  examples: string[];
}

export type CaseInput = { kind: "text" } | { kind: "form"; fields: Field[] } | { kind: "matrix"; features: number };

export interface ModelInfo {
  hash: string;
  name: string | null;
  classes: readonly string[];
  /** Who retrains. */
  judge: "solver" | "trainer" | "rebuilt";
  /** A retraining may take minutes, so none is made unasked. */
  costly: boolean;
  gives: "probabilities" | "scores" | "values";
  /** What to call each label, where not by its own text. */
  names?: Readonly<Record<string, string>>;
  labelColumn: string;
  threshold: number;
  /** Only a regression has it. It is the threshold. */
  passMark?: number;
  trainingRows: number;
  testRows: number;
  input: CaseInput;
  warnings: readonly string[];
  /** One of each kind that the test rows gave. */
  testWarnings: readonly string[];
}

export interface TestPrediction {
  id: string;
  preview: string;
  before: Prediction;
  /** The true label, where the test file has one. For a regression, the side of the threshold that it is on. */
  label: string | null;
  status: Status | "pending";
  k: number | null;
  /** Reruns of a noisy trainer often decide it otherwise with no row changed. */
  tossUp: boolean;
}

export interface PredictionPage {
  matching: number;
  predictions: TestPrediction[];
}

export interface AuditState {
  total: number;
  done: number;
  /** Why the audit stopped early. */
  error: string | null;
  medianK: number | null;
  /** How many flip on five rows or fewer. */
  fragile: number;
  /** How many have a label that the model knows. */
  labelled: number;
  /** How many differ from their true label; null without labels. */
  wrong: number | null;
  /** The predictions that have a set, or an even sample of them. */
  points: TestPrediction[];
  sampled: boolean;
}

export interface CaseInfo extends Pick<FlipRecord, "query" | "before" | "warnings" | "deployed"> {
  /** The same for the same id and content. */
  fingerprint: string;
  /** The same for the same content, whatever its id and label. */
  key: string;
  isTest: boolean;
  /** For the names of files about it. */
  fileStem: string;
  preview: string;
}

export interface SearchProgress {
  /** Null unless that search is running. */
  progress: RetrainingProgress | null;
  /** The ids of its best set so far, also after it failed or was left. */
  best: string[] | null;
}

/** Several cases, to be repaired together. */
export interface CasesInfo {
  /** The same for the same contents and labels, in any order. */
  key: string;
  cases: CaseInfo[];
}

/** What one retraining does to the cases asked about, and to the rest of the test file. */
export interface Retrained {
  cases: { id: string; label?: string; after: Prediction }[];
  others?: OtherDecisions;
  /** Under a noisy trainer: whether the cases that are now right stay right in reruns. */
  reruns?: Pick<RepairRecord, "status" | "rows" | "controls"> & { settings: Pick<Settings, "trainer" | "controls"> };
}

export interface RowPage {
  matching: number;
  /** Of every matching row. `rows` has the first of them, and /rows gives the rest. */
  ids: string[];
  rows: TrainingRow[];
}

export interface RowDoubt {
  id: string;
  /** The probability that the row's label is wrong. */
  doubt: number;
  /** The label that it then most likely has. */
  likeliest: string;
}

export type ResampledCase = Pick<FlipRecord, "resampled">;

export interface CorrectedFile {
  name: string;
  /** The file as `text` if it is in UTF-8, and otherwise as `base64`. */
  text?: string;
  base64?: string;
  /** Whatever could not be kept as it was. */
  warnings: string[];
}

export interface ApiFailure {
  error: { code: string; message: string };
}
