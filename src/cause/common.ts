// Which traits a set has far more often than chance would give it: see docs/method.md.

import { rowClasses } from "../model/labels.js";
import type { Model } from "../model/model.js";
import { isMixed } from "../record/classes.js";
import type { RecordQuery, Trait } from "../record/record.js";
import { type BinnedColumn, binnedColumns, casesWith, type Run } from "./traits.js";

const MOST_TRAITS = 5;
/** The most that a set of random rows may show any trait. */
const FALSE_ALARMS = 0.05;
/** A trait is shared if this much of the set has it, and far commoner at this many times the odds. */
const LEAST_SHARE = 0.1;
const LEAST_ODDS_RATIO = 4;

/** The rows that are compared: those of one label, or all. Each array has an entry for every training row. */
interface Stratum {
  readonly label?: string;
  /** 1 for the set's rows in the stratum, and for all training rows in it. */
  readonly members: Float64Array;
  readonly everyRow: Float64Array;
  /** The chance that the row has of being in a random set with the same labels. */
  readonly chances: Float64Array;
  readonly ofSet: number;
  readonly ofTraining: number;
}

interface Candidate {
  readonly column: BinnedColumn;
  readonly run: Run;
  readonly stratum: Stratum;
  /** −log of a bound on the chance that any of the traits tried is this common in a random set. */
  readonly surprise: number;
}

function countsByClass(model: Model, rows: Iterable<number>): number[] {
  const [labels, counts] = [rowClasses(model), model.classes.map(() => 0)];
  for (const row of rows) counts[labels[row]]++;
  return counts;
}

/** How many of these rows have each label. A label that none has is left out. */
export function rowsByLabel(model: Model, rows: readonly number[]): Record<string, number> {
  return Object.fromEntries(
    countsByClass(model, rows).flatMap((count, at) => (count ? [[model.classes[at], count]] : [])),
  );
}

/** The whole set first. Its labels often have opposite traits, which cancel in the whole, so each is taken alone too. */
function strataOf(model: Model, rows: readonly number[]): Stratum[] {
  const labels = rowClasses(model);
  const [drawn, among, inSet] = [countsByClass(model, rows), countsByClass(model, labels.keys()), new Set(rows)];
  const stratumOf = (only?: number): Stratum => {
    const everyRow = Float64Array.from(labels, (label) => Number(label === (only ?? label)));
    return {
      everyRow,
      members: everyRow.map((isIn, row) => isIn && Number(inSet.has(row))),
      chances: everyRow.map((isIn, row) => isIn && drawn[labels[row]] / among[labels[row]]),
      ...(only === undefined
        ? { ofSet: rows.length, ofTraining: labels.length }
        : { label: model.classes[only], ofSet: drawn[only], ofTraining: among[only] }),
    };
  };
  const parts = [...drawn.keys()].filter((label) => drawn[label] > 1 && isMixed(drawn));
  return [undefined, ...parts].map(stratumOf);
}

/** Gives the total of `amounts` over the rows in a run of bins. */
function totalsOver({ starts, bins, binCount }: BinnedColumn, amounts: Float64Array): (run: Run) => number {
  const totals = new Float64Array(binCount);
  for (let row = 0; row < amounts.length; row++) {
    const amount = amounts[row];
    if (amount !== 0) for (let at = starts[row]; at < starts[row + 1]; at++) totals[bins[at]] += amount;
  }
  return ({ first, last }) => {
    let total = 0;
    for (let bin = first; bin <= last; bin++) total += totals[bin];
    return total;
  };
}

/** Hoeffding's bound on −log P(count or more of `size` draws), which holds without replacement and across classes. */
function surpriseOf(count: number, expected: number, size: number): number {
  const term = (seen: number, due: number): number => (seen === 0 ? 0 : seen * Math.log(seen / due));
  return term(count, expected) + term(size - count, size - expected);
}

/** `tests` is the number of columns and strata, each pair of which gets an equal part of the false alarms. */
function candidatesIn(column: BinnedColumn, stratum: Stratum, leastCount: number, tests: number): Candidate[] {
  const { members, chances, everyRow, ofSet: size } = stratum;
  const [inSetOf, expectedOf, inTrainingOf] = [members, chances, everyRow].map((each) => totalsOver(column, each));
  const tried = column.runs.filter((run) => inTrainingOf(run) > 1);
  return tried.flatMap((run) => {
    const [inSet, expected] = [inSetOf(run), expectedOf(run)];
    if (inSet < leastCount || !(inSet * (size - expected) > LEAST_ODDS_RATIO * expected * (size - inSet))) return [];
    const surprise = surpriseOf(inSet, expected, size) - Math.log(tests * tried.length);
    return surprise > -Math.log(FALSE_ALARMS) ? { column, run, stratum, surprise } : [];
  });
}

/** Whether two candidates would say the same of the same rows. A column's ranges all overlap. */
function overlap(a: Candidate, b: Candidate): boolean {
  const isSameTrait = a.column === b.column && (a.run === b.run || a.column.kind === "range");
  return isSameTrait && (a.stratum === b.stratum || [a, b].some(({ stratum }) => stratum.label === undefined));
}

/**
 * The traits that these rows share, the most telling first. A random set of the same labels seldom has any.
 * `apart` names a column that the set shares by construction, as whole groups do.
 */
export function commonTraits(
  model: Model,
  rows: readonly number[],
  cases: readonly RecordQuery[],
  apart?: string,
): Trait[] {
  if (rows.length < 2) return [];
  const columns = binnedColumns(model).filter(({ name }) => name !== apart);
  const strata = strataOf(model, rows);
  const leastCount = Math.max(2, LEAST_SHARE * rows.length);
  const candidates = strata.flatMap((stratum) =>
    columns.flatMap((column) => candidatesIn(column, stratum, leastCount, columns.length * strata.length)),
  );
  const told: Candidate[] = [];
  for (const candidate of candidates.sort((a, b) => b.surprise - a.surprise)) {
    if (told.length < MOST_TRAITS && !told.some((earlier) => overlap(earlier, candidate))) told.push(candidate);
  }
  return told.map(({ column, run, stratum }) => {
    const countsIn = ({ members, everyRow }: Stratum) => ({
      inSet: totalsOver(column, members)(run),
      inTraining: totalsOver(column, everyRow)(run),
    });
    const { label, ofSet, ofTraining } = stratum;
    const inCases = casesWith(column, run, cases);
    return {
      ...{ column: column.name, value: run.value, kind: column.kind, ...countsIn(strata[0]) },
      ...(inCases !== undefined && { inCases }),
      ...(label !== undefined && { within: { label, ...countsIn(stratum), ofSet, ofTraining } }),
    };
  });
}
