// Which traits a set has far more often than chance would give it: see docs/method.md.

import type { Model } from "../model/model.js";
import type { RecordQuery, Trait } from "../record/record.js";
import { type BinnedColumn, binnedColumns, casesWith, type Run } from "./traits.js";

const MOST_TRAITS = 5;
/** The most that a set of random rows may show any trait. */
const FALSE_ALARMS = 0.05;
/** A trait is shared if this much of the set has it, and far commoner at this many times the odds. */
const LEAST_SHARE = 0.1;
const LEAST_ODDS_RATIO = 4;

/** What a set was chosen from. */
export interface Pool {
  /** 1 for each row that the set could have held. */
  readonly rows: Uint8Array;
  /** A column that the set shares by construction, as whole groups do. */
  readonly apart?: string;
}

interface Candidate {
  readonly column: BinnedColumn;
  readonly run: Run;
  readonly inSet: number;
  readonly inTraining: number;
  /** −log of a bound on the chance that any of the traits tried is this common in a random set. */
  readonly surprise: number;
}

/** The chance that each row has of being in a random set with the same labels. */
function chancesOfDrawing({ problem: { labels }, classes }: Model, rows: readonly number[], pool: Pool): Float64Array {
  const [drawn, among] = [classes.map(() => 0), classes.map(() => 0)];
  for (const row of rows) drawn[labels[row]]++;
  for (let row = 0; row < labels.length; row++) among[labels[row]] += pool.rows[row];
  return new Float64Array(pool.rows).map((isIn, row) => isIn && drawn[labels[row]] / among[labels[row]]);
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

/** The traits that these rows share, the most telling first. A random set of the same labels seldom has any. */
export function commonTraits(
  model: Model,
  rows: readonly number[],
  cases: readonly RecordQuery[],
  pool: Pool = { rows: new Uint8Array(model.problem.labels.length).fill(1) },
): Trait[] {
  const size = rows.length;
  if (size < 2) return [];
  const chances = chancesOfDrawing(model, rows, pool);
  const [everyRow, members] = [chances.map(() => 1), chances.map(() => 0)];
  for (const row of rows) members[row] = 1;
  const columns = binnedColumns(model).filter(({ name }) => name !== pool.apart);

  const candidates = columns.flatMap((column): Candidate[] => {
    const [inSetOf, expectedOf, inTrainingOf] = [members, chances, everyRow].map((each) => totalsOver(column, each));
    // Each column gets an equal part of the false alarms, and shares it among the traits that two rows could have.
    const tried = column.runs.filter((run) => inTrainingOf(run) > 1);
    const found = tried.flatMap((run) => {
      const [inSet, expected] = [inSetOf(run), expectedOf(run)];
      const isShared = inSet >= Math.max(2, LEAST_SHARE * size);
      if (!isShared || !(inSet * (size - expected) > LEAST_ODDS_RATIO * expected * (size - inSet))) return [];
      const surprise = surpriseOf(inSet, expected, size) - Math.log(columns.length * tried.length);
      return surprise > -Math.log(FALSE_ALARMS) ? { column, run, inSet, inTraining: inTrainingOf(run), surprise } : [];
    });
    // A column's ranges overlap, so only its best is told.
    return column.kind === "range" ? mostTelling(found, 1) : found;
  });
  return mostTelling(candidates, MOST_TRAITS).map(({ column, run, inSet, inTraining }) => {
    const inCases = casesWith(column, run, cases);
    const trait = { column: column.name, value: run.value, kind: column.kind, inSet, inTraining };
    return inCases === undefined ? trait : { ...trait, inCases };
  });
}

const mostTelling = (candidates: readonly Candidate[], count: number): Candidate[] =>
  candidates.toSorted((a, b) => b.surprise - a.surprise).slice(0, count);
