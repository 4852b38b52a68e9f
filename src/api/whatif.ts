import { InputError } from "../base/errors.js";
import { badOption, CHECKED_LATER, checkOptions, option, type Rules, SIGNAL, SWITCH } from "../base/options.js";
import { isRow } from "../base/wording.js";
import * as z from "../base/zod.js";
import type { MatrixInput } from "../features/ready-made.js";
import { judgeOf, marginFrom, outcomeOf } from "../judge/decisions.js";
import type { Outcome } from "../judge/judge.js";
import type { Model, Queries } from "../model/model.js";
import { rowEvidence, rowsForEvidence } from "../query/evidence.js";
import { rowsOfIds, settingsOf } from "../query/inquiry.js";
import { checkTestMatrix, EXPLAIN_RULES, IDS, type Query, SEARCH_RULES } from "../query/options.js";
import { prepareQueries, prepareQuery } from "../query/queries.js";
import { actionsOf, predictionOf, recordHead } from "../query/records.js";
import type { Action, ChangedDecision, OtherDecisions, RowChange, WhatIfRecord } from "../record/record.js";
import type { Table } from "../table/table.js";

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

const RULES: Rules<WhatIfOptions> = {
  remove: IDS,
  relabel: IDS,
  reasons: z.custom(isRow).describe("a plain object of texts, by row id"),
  protect: IDS,
  margin: SEARCH_RULES.margin,
  test: CHECKED_LATER,
  testMatrix: CHECKED_LATER,
  matrix: CHECKED_LATER,
  evidence: EXPLAIN_RULES.evidence,
  redact: SWITCH,
  signal: SIGNAL,
};

/** Logits this close to the threshold's cannot be told from a tie. */
const TIE = 1e-9;

/** Retrains with the caller's own removals and relabels, and says what becomes of the prediction. */
export async function whatIf(model: Model, query: Query, options: WhatIfOptions = {}): Promise<WhatIfRecord> {
  checkOptions("whatIf", options, RULES);
  checkTestMatrix(options);
  const { test, testMatrix, matrix } = options;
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
  const { ids } = model;
  signal?.throwIfAborted();
  const settings = settingsOf(model, { margin: options.margin, protect: options.protect });
  const { remove, relabel } = chosenRows(model, options);
  const rows = [...remove, ...relabel];
  const changes = changesOf(model, remove, relabel, options);
  const trial = { edit: { remove, relabel }, queries: testQueries ? [queries, testQueries] : [queries] };
  const [outcomes] = await judgeOf(model).retrain([trial], { signal, background });
  if (!outcomes) throw badOption("These changes leave only one class, and a model needs both. Keep a row of each.");

  const head = recordHead(model, queries, 0);
  const after = predictionOf(model, outcomes[0]);
  const flipped = marginFrom(model, outcomeOf(model, queries, 0), settings.margin)(outcomes[0]) < -TIE;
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
    const first = rowsForEvidence(rows, evidence);
    record.evidence = await rowEvidence(model, queries, first, { action, redact, signal, background });
  }
  if (testQueries) record.others = otherDecisions(model, testQueries, outcomes.slice(1), redact);
  return record;
}

function chosenRows(model: Model, options: WhatIfOptions): { remove: number[]; relabel: number[] } {
  const listOf = new Map<number, string>();
  const [remove, relabel] = (["remove", "relabel", "protect"] as const).map((name) => {
    const list = option(name);
    const rows = rowsOfIds(model, options[name] ?? [], list);
    for (const row of rows) {
      if (listOf.has(row)) {
        const id = JSON.stringify(model.ids[row]);
        throw new InputError("bad-option", `Row ${id} is in both ${listOf.get(row)} and ${list}. Keep it in one.`);
      }
      listOf.set(row, list);
    }
    return rows;
  });
  return { remove, relabel };
}

function reasonsByRow(model: Model, changed: readonly number[], options: WhatIfOptions): Map<number, string> {
  const named = new Set([...changed, ...rowsOfIds(model, options.protect ?? [], option("protect"))]);
  const entries = Object.entries(options.reasons ?? {}).map(([id, reason]) => {
    const [row] = rowsOfIds(model, [id], "A reason");
    const subject = `The reason for row ${JSON.stringify(id)}`;
    if (typeof reason !== "string") throw new InputError("bad-option", `${subject} must be a text.`);
    if (named.has(row)) return [row, reason.trim()] as const;
    const wayOut = `Add the row to ${option("remove")} or ${option("relabel")}, or drop the reason.`;
    throw new InputError("bad-option", `${subject} has no change to go with. ${wayOut}`);
  });
  return new Map(entries);
}

function changesOf(model: Model, remove: number[], relabel: number[], options: WhatIfOptions): RowChange[] {
  const { classes, problem } = model;
  const reasons = reasonsByRow(model, [...remove, ...relabel], options);
  const change = (action: Action) => (row: number) => ({
    row,
    action,
    to: action === "relabel" ? classes[1 - problem.labels[row]] : null,
    // A reason tends to quote the row that it is about.
    reason: (!options.redact && reasons.get(row)) || null,
  });
  return [...remove.map(change("remove")), ...relabel.map(change("relabel"))];
}

function otherDecisions(model: Model, tests: Queries, fresh: readonly Outcome[], redact = false): OtherDecisions {
  const changed: ChangedDecision[] = [];
  const correct = { before: 0, after: 0 };
  let labelled = 0;
  tests.records.forEach(({ id, text, label }, at) => {
    const [before, after] = [predictionOf(model, outcomeOf(model, tests, at)), predictionOf(model, fresh[at])];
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
