import { InputError } from "../errors.js";
import type { Action, Change, FlipRecord, Prediction } from "../flip/record.js";
import { isPositive, logitOf, probabilities, rowLogit, sigmoid } from "../model/predict.js";
import type { Table } from "../table/table.js";
import { retrain } from "./compute.js";
import { actionsOf } from "./edits.js";
import { rowEvidence } from "./evidence.js";
import { type Model, partsOf } from "./model.js";
import type { MatrixInput, Query } from "./options.js";
import type { Queries } from "./parts.js";
import { prepareQueries, prepareQuery } from "./queries.js";
import { rowsOfIds, settingsOf } from "./question.js";
import { predictionOf, recordHead } from "./records.js";

export interface WhatIfOptions {
  /** Ids of the rows to remove. */
  remove?: readonly string[];
  /** Ids of the rows to give the other label. */
  relabel?: readonly string[];
  /** Why each row is changed, by id. */
  reasons?: Readonly<Record<string, string>>;
  /** Ids of rows that must stay as they are. They are noted in the record's settings. */
  protect?: readonly string[];
  /** The changes count as a flip only if they carry the probability this far past the threshold. */
  margin?: number;
  /** Other cases: those whose decision changes are listed in `others`. */
  test?: Table;
  /** Ready-made features, row for row with `test`. */
  testMatrix?: MatrixInput;
  /** Ready-made features for a query given as a row: a matrix of one row. */
  matrix?: MatrixInput;
  /** Add `evidence` for every changed row, or for this many of the first. */
  evidence?: boolean | number;
  /** Leave the content of training rows and other cases, and the reasons, out of the record. */
  redact?: boolean;
  signal?: AbortSignal;
}

export interface ChangedDecision {
  id: string;
  text?: string;
  /** The true label, where the test rows have one. */
  label?: string;
  before: Prediction;
  after: Prediction;
}

export interface OtherDecisions {
  tested: number;
  changed: ChangedDecision[];
  /** Over the test rows that have a label. */
  accuracy?: { before: number; after: number };
}

/** Its status is `flipped` or `unchanged`, and its rows are in the order given: removals, then relabels. */
export interface WhatIfRecord extends FlipRecord {
  method: "whatif";
  after: Prediction;
  k: number;
  changes: Change[];
  others?: OtherDecisions;
}

/** Logits this close to the threshold's cannot be told from a tie. */
const TIE = 1e-9;

/** Retrains with the caller's own removals and relabels, and says what becomes of the prediction. */
export async function whatIf(model: Model, query: Query, options: WhatIfOptions = {}): Promise<WhatIfRecord> {
  const { test, testMatrix, matrix } = options;
  if (testMatrix && !test) {
    throw new InputError("bad-option", "--test-matrix holds the features of a test file. Name that file with --test.");
  }
  const queries = await prepareQuery(model, query, { matrix });
  const testQueries = test && (await prepareQueries(model, test, { matrix: testMatrix }));
  return whatIfPrepared(model, queries, { ...options, testQueries });
}

export async function whatIfPrepared(
  model: Model,
  queries: Queries,
  options: Omit<WhatIfOptions, "test" | "testMatrix" | "matrix"> & { testQueries?: Queries; background?: boolean } = {},
): Promise<WhatIfRecord> {
  const { signal, background, redact, evidence, testQueries } = options;
  const { ids, coefficients: original } = partsOf(model);
  signal?.throwIfAborted();
  const settings = settingsOf(model, { margin: options.margin, protect: options.protect });
  const { remove, relabel } = chosenRows(model, options);
  const rows = [...remove, ...relabel];
  const changes = changesOf(model, remove, relabel, options);
  const evidenceRows = rows.slice(0, evidenceCount(evidence, rows.length));
  const [fitted] = rows.length === 0 ? [original] : await retrain(model, [{ remove, relabel }], { signal, background });

  const head = recordHead(model, queries, 0);
  const logit = rowLogit(queries.features, 0, fitted);
  const after = predictionOf(model, sigmoid(logit));
  const toward = isPositive(head.before.probability, settings.threshold) ? -1 : 1;
  const flipped = toward * (logit - logitOf(settings.threshold + toward * settings.margin)) > TIE;
  const record: WhatIfRecord = {
    ...head,
    method: "whatif",
    action: relabel.length === 0 ? "remove" : remove.length === 0 ? "relabel" : "mixed",
    settings,
    status: flipped ? "flipped" : "unchanged",
    after,
    k: rows.length,
    lowerBound: 1,
    rows,
    ids: rows.map((row) => ids[row]),
    iterations: 0,
    changes,
  };
  if (!flipped && after.label !== head.before.label) {
    record.reason =
      settings.margin > 0
        ? `The probability crosses the threshold, but by less than the margin of ${settings.margin}.`
        : "The probability lands on the threshold, and a tie is not a flip.";
  }
  if (evidence) {
    const action = actionsOf(record);
    record.evidence = await rowEvidence(model, queries, evidenceRows, { action, redact, signal, background });
  }
  if (testQueries) record.others = otherDecisions(model, testQueries, fitted, redact);
  return record;
}

function evidenceCount(evidence: boolean | number | undefined, all: number): number {
  if (evidence === undefined || typeof evidence === "boolean") return evidence ? all : 0;
  if (Number.isInteger(evidence) && evidence >= 0) return evidence;
  throw new InputError("bad-option", `"evidence" is ${evidence}. Give true, or a whole number of rows.`);
}

function chosenRows(model: Model, options: WhatIfOptions): { remove: number[]; relabel: number[] } {
  const flagOf = new Map<number, string>();
  const [remove, relabel] = (["remove", "relabel", "protect"] as const).map((name) => {
    const flag = `--${name}`;
    const rows = inGivenOrder(model, options[name] ?? [], flag);
    for (const row of rows) {
      if (flagOf.has(row)) {
        const id = JSON.stringify(partsOf(model).ids[row]);
        throw new InputError("bad-option", `Row ${id} is in both ${flagOf.get(row)} and ${flag}. Keep it in one.`);
      }
      flagOf.set(row, flag);
    }
    return rows;
  });
  return { remove, relabel };
}

/** The curve follows the record's order, so the caller's order is kept. */
function inGivenOrder(model: Model, given: readonly string[], flag: string): number[] {
  const { ids } = partsOf(model);
  const rows = [...new Set(rowsOfIds(model, given, flag))];
  const place = new Map([...new Set(given.map(String))].map((id, at) => [id, at]));
  return rows.sort((a, b) => (place.get(ids[a]) ?? 0) - (place.get(ids[b]) ?? 0));
}

function changesOf(model: Model, remove: number[], relabel: number[], options: WhatIfOptions): Change[] {
  const { ids, classes, problem } = partsOf(model);
  const reasons = new Map(Object.entries(options.reasons ?? {}));
  const named = new Set([...[...remove, ...relabel].map((row) => ids[row]), ...(options.protect ?? [])]);
  for (const [id, reason] of reasons) {
    const row = JSON.stringify(id);
    if (typeof reason !== "string") throw new InputError("bad-option", `The reason for row ${row} must be a text.`);
    if (named.has(id)) continue;
    throw new InputError(
      "bad-option",
      `There is a reason for row ${row}, which is not changed. Add the row to --remove or --relabel, or drop the reason.`,
    );
  }
  const change = (action: Action) => (row: number) => ({
    row,
    action,
    to: action === "relabel" ? classes[1 - problem.labels[row]] : null,
    // A reason tends to quote the row that it is about.
    reason: (!options.redact && reasons.get(ids[row])?.trim()) || null,
  });
  return [...remove.map(change("remove")), ...relabel.map(change("relabel"))];
}

function otherDecisions(model: Model, tests: Queries, fitted: Float64Array, redact = false): OtherDecisions {
  const old = probabilities(tests.features, partsOf(model).coefficients);
  const fresh = probabilities(tests.features, fitted);
  const changed: ChangedDecision[] = [];
  const correct = { before: 0, after: 0 };
  let labelled = 0;
  tests.records.forEach(({ id, text, label }, at) => {
    const [before, after] = [predictionOf(model, old[at]), predictionOf(model, fresh[at])];
    if (label !== undefined) labelled++;
    if (label === before.label) correct.before++;
    if (label === after.label) correct.after++;
    if (before.label === after.label) return;
    const content = text !== undefined && !redact && { text };
    changed.push({ id, ...content, ...(label !== undefined && { label }), before, after });
  });
  const accuracy = { before: correct.before / labelled, after: correct.after / labelled };
  return { tested: tests.records.length, changed, ...(labelled > 0 && { accuracy }) };
}
