import { ConvergenceError } from "../base/errors.js";
import type { RunOptions } from "../engine/engine.js";
import { namesOf } from "../features/recipe.js";
import { judgeOf } from "../judge/choose.js";
import { outcomeOf, positiveOf, type Trial } from "../judge/judge.js";
import { forEachInRow, isSparse } from "../linalg/matrix.js";
import { labelOfRow } from "../model/labels.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Action, FlipRecord, RecordQuery, RowChange, RowEvidence } from "../record/record.js";
import { WITHHELD_NUMBER } from "../record/redact.js";
import { figureOf, type Outcome } from "../task/outcome.js";
import { editOfRecord, newLabelsOf } from "./records.js";

export type RowContent = Pick<RowEvidence, "row" | "id" | "label" | "text" | "values">;

export interface EvidenceOptions extends RunOptions {
  action: Action | ((row: number) => Action);
  /** The record's, which name the new labels where there are more than two classes. */
  changes?: readonly RowChange[];
  redact?: boolean;
}

const MOST_SHARED_WORDS = 12;

/** A training row as a person reads it. `values` holds every column but the id, the label and the text. */
export function rowContent(model: Model, row: number): RowContent {
  const { roles } = model;
  const cells = model.cellsOf(row);
  const text = roles.text === undefined ? undefined : cells.get(roles.text);
  const values = [...cells].filter(([name]) => name !== roles.id && name !== roles.label && name !== roles.text);
  return {
    row,
    id: model.idOf(row),
    label: labelOfRow(model, row),
    ...(text !== undefined && { text: String(text ?? "") }),
    ...(values.length > 0 && { values: Object.fromEntries(values) }),
  };
}

/** A training row as it may be shown: when redacted, by its id and class alone. */
export function shownRow(model: Model, row: number, redact: boolean | undefined): RowContent {
  if (!redact) return rowContent(model, row);
  return { row, id: model.idOf(row), label: model.problem.units ? WITHHELD_NUMBER : labelOfRow(model, row) };
}

/** The rows that the `evidence` option asks for: all, or the first few. */
export function rowsForEvidence(rows: readonly number[], evidence: true | number): readonly number[] {
  return evidence === true ? rows : rows.slice(0, evidence);
}

/** A retraining that does not converge leaves a gap in the evidence, and must not cost the answer. */
async function retrainEach(model: Model, trials: Trial[], options: RunOptions): Promise<(Outcome[] | null)[]> {
  try {
    return await judgeOf(model).retrain(trials, options);
  } catch (error) {
    if (!(error instanceof ConvergenceError)) throw error;
    if (trials.length === 1) return [null];
    const outcomes: (Outcome[] | null)[] = [];
    for (const trial of trials) outcomes.push(...(await retrainEach(model, [trial], options)));
    return outcomes;
  }
}

/** What a reviewer needs to doubt each row. Costs one retraining a removed row, and two a relabelled one. */
export async function rowEvidence(
  model: Model,
  queries: Queries,
  rows: readonly number[],
  options: EvidenceOptions,
): Promise<RowEvidence[]> {
  const { action, signal, background } = options;
  const first = outcomeOf(model, queries, 0);
  const positive = positiveOf(model, first);
  const to = newLabelsOf(model, options.changes);
  const retrain = (trials: Trial[]) => retrainEach(model, trials, { signal, background });
  const without = await retrain(rows.map((row) => ({ edit: { remove: [row] }, queries: [queries], rows: [row] })));
  const relabelled = rows.filter((row) => (typeof action === "string" ? action : action(row)) === "relabel");
  const relabels = await retrain(relabelled.map((row) => ({ edit: { relabel: [row], to }, queries: [queries] })));
  const afterRelabel = new Map(relabelled.map((row, at) => [row, relabels[at]]));

  const sharedWith = options.redact ? undefined : sharedFinder(model, queries);
  return rows.map((row, at) => {
    const content = shownRow(model, row, options.redact);
    const { text, values, ...identity } = content;
    const changed = afterRelabel.has(row) ? afterRelabel.get(row) : without[at];
    const effect = changed ? figureOf(changed[0], positive) - figureOf(first, positive) : null;
    const predicted = options.redact ? undefined : without[at]?.[1].value;
    const figures = {
      ...identity,
      effect,
      leaveOneOut: without[at]?.[1].probabilities?.[model.problem.labels[row]] ?? null,
      ...(predicted !== undefined && { predicted }),
    };
    return sharedWith ? { ...figures, ...content, shared: sharedWith(content) } : figures;
  });
}

/** Gives the columns whose value a row shares with the query, then the words. */
export function sharedFinder(model: Model, queries: Queries): (content: RowContent) => string[] {
  const query = queries.records[0];
  const sharedWords = modelWordFinder(model, queries) ?? plainWordFinder(queryText(model, query));
  const queryCells = new Map(Object.entries(query.values ?? {}));
  return (content) => {
    const columns = Object.entries(content.values ?? {})
      .filter(([name, cell]) => isSameValue(cell, queryCells.get(name)))
      .map(([name]) => name);
    return [...new Set([...columns, ...sharedWords(content).slice(0, MOST_SHARED_WORDS)])];
  };
}

/** Where the features are words, these are the model's own, the most weighty first. */
function modelWordFinder(model: Model, queries: Queries): ((content: RowContent) => string[]) | undefined {
  const { problem } = model;
  const { coefficients } = model.arrays;
  const { text, values, features } = queries.records[0];
  if (!coefficients || text === undefined || values || features || !isSparse(problem.features)) return undefined;
  const names = namesOf(model.recipe);
  if (!names) return undefined;
  const first = model.classes.length > 2 ? outcomeOf(model, queries, 0).label * (names.length + 1) : 0;
  const weightOf = new Map<number, number>();
  forEachInRow(queries.features, 0, (column, value) => {
    if (value !== 0) weightOf.set(column, Math.abs(value * coefficients[first + column]));
  });
  return ({ row }) => {
    const found: { name: string; weight: number }[] = [];
    forEachInRow(problem.features, row, (column, value) => {
      const weight = weightOf.get(column);
      if (value !== 0 && weight !== undefined) found.push({ name: names[column], weight });
    });
    return found.sort((a, b) => b.weight - a.weight).map(({ name }) => name);
  };
}

/** Embeddings have no words of their own. Longer words come first, as they tend to say more. */
function plainWordFinder(text: string): (content: RowContent) => string[] {
  const queryWords = wordsOf(text);
  return (content) =>
    [...wordsOf(content.text ?? "")].filter((word) => queryWords.has(word)).sort((a, b) => b.length - a.length);
}

function queryText(model: Model, query: RecordQuery): string {
  const column = model.roles.text;
  return query.text ?? String(Object.entries(query.values ?? {}).find(([name]) => name === column)?.[1] ?? "");
}

function wordsOf(text: string): Set<string> {
  const lowered = text.normalize("NFC").toLowerCase();
  return new Set(lowered.match(/[\p{L}\p{M}\p{N}_]{2,}/gu));
}

/** A training cell is stored as its file wrote it, such as " 40.0", while a query's number is a number. */
function isSameValue(stored: unknown, asked: unknown): boolean {
  const text = String(stored ?? "").trim();
  return text !== "" && (typeof asked === "number" ? Number(text) === asked : text === String(asked ?? "").trim());
}

export interface CurvePoint {
  k: number;
  /** Or a regression's value. */
  probability: number;
  /** By class, where there are more than two. Under a trainer that has no probabilities, all these are scores. */
  probabilities?: readonly number[];
}

export interface CurveOptions extends RunOptions {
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
  const trials = [0, ...sizes].map((k) => ({
    edit: editOfRecord(model, { ...record, rows: rows.slice(0, k) }),
    queries: [queries],
  }));
  const retrained = await retrainEach(model, trials, { signal: options.signal, background: options.background });
  const positive = positiveOf(model, outcomeOf(model, queries, 0));
  return [0, ...sizes].flatMap((k, at) => {
    const outcome = retrained[at]?.[0];
    if (!outcome) return [];
    const probabilities = model.classes.map((_, label) => figureOf(outcome, label));
    return { k, probability: figureOf(outcome, positive), ...(model.classes.length > 2 && { probabilities }) };
  });
}
