import { figuresByLabel, isAtTarget, rightDecision, standingOf } from "./classes.js";
import { isTossUp, isUnsettled } from "./controls.js";
import type { FlipRecord, Prediction } from "./record.js";

/** A prediction and the number of rows that flip it. */
export interface FragilePrediction {
  id: string;
  text?: string;
  label: string;
  /** The probability of the predicted label; null for a regression, or where a trainer gives only scores. */
  confidence: number | null;
  k: number;
}

/** How many flipping sets have `from` to `to` rows, both included. */
export interface HistogramBin {
  from: number;
  to: number;
  count: number;
}

export interface RecurringRow {
  row: number;
  id: string;
  /** How many flipping sets hold the row. */
  sets: number;
}

/** How many flips took one label to another. */
export interface LabelSwitch {
  from: string;
  to: string;
  count: number;
}

/** Every figure about k is over the confirmed flips only, and is null when there is none. */
export interface AuditSummary {
  total: number;
  /** Records by status. A status that never occurs is left out. */
  statuses: Record<string, number>;
  flipped: number;
  /** From 0 to 1. */
  shareFlipped: number;
  medianK: number | null;
  meanK: number | null;
  /** Sets whose lower bound equals their size. */
  provedSmallest: number;
  histogram: HistogramBin[];
  /** Over the `labelled` test rows; null when there is none. */
  accuracy: number | null;
  labelled: number;
  /** Predictions with a confidence of 0.9 or more that rest on the fewest rows, ten at most. */
  confident: FragilePrediction[];
  /** The predictions that rest on the fewest rows, whatever their confidence, ten at most. */
  fragile: FragilePrediction[];
  /** The rows that are in most sets, and in two at least, ten at most. */
  recurring: RecurringRow[];
  /** With a target: the predictions that were the target already. Their status is `impossible`. */
  atTarget?: number;
  /** Under a noisy trainer: the predictions that reruns often decide otherwise, with no set changed. */
  tossUps?: number;
  /** Of more than two classes: the commonest switches of label, ten at most. */
  switches?: LabelSwitch[];
  /** With resamples: the predictions that 5% or more of that many models decide otherwise. */
  resampled?: { models: number; unsettled: number };
}

export const CONFIDENT = 0.9;
/** A prediction that rests on no more rows than this counts as fragile. */
export const FEW_ROWS = 5;
const LISTED = 10;

/** The probability of the predicted label. */
export function confidenceOf(prediction: Prediction, positive: string): number | null {
  const { label, probability } = prediction;
  return probability === undefined ? null : label === positive ? probability : 1 - probability;
}

/** How near the threshold a probability must be, for its decision to be borderline. */
export const BORDERLINE = 0.1;

/** A close call, which any small change to the data might turn. Few rows flipping it is then no surprise. */
export function isBorderline(record: Pick<FlipRecord, "before" | "settings" | "controls">): boolean {
  const { before, settings } = record;
  if (isTossUp(record)) return true;
  if (before.probability === undefined) return false;
  if (!before.probabilities) return Math.abs(before.probability - settings.threshold) < BORDERLINE;
  const [{ probability = 0 }, rival] = standingOf(before, before.label);
  return probability - rival < 2 * BORDERLINE;
}

/** Sums up an audit record by record, without keeping the records. */
export class AuditTally {
  readonly #statuses = new Map<string, number>();
  readonly #sizes = new Map<number, number>();
  readonly #rows = new Map<number, RecurringRow>();
  readonly #confident: FragilePrediction[] = [];
  readonly #fragile: FragilePrediction[] = [];
  readonly #switches = new Map<string, number>();
  #atTarget?: number;
  #tossUps?: number;
  #resampled: AuditSummary["resampled"];
  #labelled = 0;
  #correct = 0;
  #provedSmallest = 0;

  add(record: FlipRecord): void {
    increment(this.#statuses, record.status);
    if (record.query.label !== undefined) {
      this.#labelled++;
      if (rightDecision(record.query.label, record.before, record.settings.threshold) === record.before.label)
        this.#correct++;
    }
    if (record.settings.target !== undefined) this.#atTarget = (this.#atTarget ?? 0) + Number(isAtTarget(record));
    if (record.controls?.unchangedFlips !== undefined) this.#tossUps = (this.#tossUps ?? 0) + Number(isTossUp(record));
    if (record.resampled) {
      const unsettled = (this.#resampled?.unsettled ?? 0) + Number(isUnsettled(record.resampled));
      this.#resampled = { models: record.resampled.models, unsettled };
    }
    if (record.status !== "flipped" || record.k === null) return;

    if (figuresByLabel(record.before))
      increment(this.#switches, JSON.stringify([record.before.label, record.after?.label]));
    increment(this.#sizes, record.k);
    if (record.lowerBound === record.k) this.#provedSmallest++;
    record.rows.forEach((row, at) => {
      const seen = this.#rows.get(row);
      if (seen) seen.sets++;
      else this.#rows.set(row, { row, id: record.ids[at], sets: 1 });
    });

    const { id, text } = record.query;
    const confidence = confidenceOf(record.before, record.settings.positive);
    const entry = { id, ...(text !== undefined && { text }), label: record.before.label, confidence, k: record.k };
    keepMostFragile(this.#fragile, entry);
    if ((confidence ?? 0) >= CONFIDENT) keepMostFragile(this.#confident, entry);
  }

  summary(): AuditSummary {
    const sizes = [...this.#sizes].sort(([a], [b]) => a - b);
    const total = sum(this.#statuses.values());
    const flipped = sum(this.#sizes.values());
    const switches = [...this.#switches].map(([labels, count]) => {
      const [from, to] = JSON.parse(labels) as string[];
      return { from, to, count };
    });
    return {
      total,
      statuses: Object.fromEntries(this.#statuses),
      flipped,
      shareFlipped: total === 0 ? 0 : flipped / total,
      medianK: flipped === 0 ? null : (sizeAt(sizes, (flipped - 1) >> 1) + sizeAt(sizes, flipped >> 1)) / 2,
      meanK: flipped === 0 ? null : sum(sizes.map(([k, count]) => k * count)) / flipped,
      provedSmallest: this.#provedSmallest,
      histogram: histogramOf(sizes),
      accuracy: this.#labelled === 0 ? null : this.#correct / this.#labelled,
      labelled: this.#labelled,
      confident: this.#confident.map((entry) => ({ ...entry })),
      fragile: this.#fragile.map((entry) => ({ ...entry })),
      recurring: [...this.#rows.values()]
        .filter(({ sets }) => sets > 1)
        .sort((a, b) => b.sets - a.sets || a.row - b.row)
        .slice(0, LISTED)
        .map((entry) => ({ ...entry })),
      ...(this.#atTarget !== undefined && { atTarget: this.#atTarget }),
      ...(this.#tossUps !== undefined && { tossUps: this.#tossUps }),
      ...(this.#resampled && { resampled: { ...this.#resampled } }),
      ...(switches.length > 0 && { switches: switches.sort((a, b) => b.count - a.count).slice(0, LISTED) }),
    };
  }
}

/** The predictions that did not flip, by status, but for those that were the target already. */
export function unflipped({ statuses, atTarget = 0 }: AuditSummary): [status: string, count: number][] {
  return Object.entries(statuses).flatMap(([status, all]) => {
    const count = status === "impossible" ? all - atTarget : all;
    return status === "flipped" || count <= 0 ? [] : [[status, count] as [string, number]];
  });
}

type SizeCounts = readonly (readonly [k: number, count: number])[];

function increment<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

function keepMostFragile(list: FragilePrediction[], entry: FragilePrediction): void {
  list.push(entry);
  list.sort((a, b) => a.k - b.k || (b.confidence ?? 0) - (a.confidence ?? 0));
  if (list.length > LISTED) list.pop();
}

function sizeAt(sizes: SizeCounts, rank: number): number {
  let passed = 0;
  let at = 0;
  while (passed + sizes[at][1] <= rank) passed += sizes[at++][1];
  return sizes[at][0];
}

/** Sizes span orders of magnitude, so bins end at 1, 2, 5, 10, 20, 50 and so on. */
function histogramOf(sizes: SizeCounts): HistogramBin[] {
  const bins: HistogramBin[] = [];
  let to = 0;
  for (const [k, count] of sizes) {
    while (k > to) {
      const from = to + 1;
      to = [1, 2, 5][bins.length % 3] * 10 ** Math.floor(bins.length / 3);
      bins.push({ from, to, count: 0 });
    }
    bins[bins.length - 1].count += count;
  }
  return bins;
}
