// Keeps the intervals that are proved for a model, and extends them to larger sets as a search needs.

import { Recent } from "../base/memo.js";
import type { Progress } from "../base/options.js";
import { integer } from "../base/wording.js";
import { forEachRowOf, type SearchResult, type SearchSpec } from "../goal/spec.js";
import type { Scope } from "../proof/dual-bound.js";
import { IntervalProver, type Intervals, type Stage } from "../proof/intervals.js";
import { isWide, type Linearisation, linearise, rowMeasures } from "../proof/linearisation.js";
import type { Optimum } from "../solver/optimum.js";

/** Through the pass over the rows that is in hand. */
export interface ProofProgress extends Progress {
  /** From 1. How many it takes is not known in advance: under ten for small sets, and some dozens at most. */
  pass: number;
  /** The most rows for which the intervals are proved so far. */
  closed: number;
}

export interface ProofRun {
  /** In rows. */
  readonly wanted: number;
  /** As `performance.now` counts. */
  readonly deadline?: number;
  run(stage: Stage): AsyncIterable<Float64Array> | Iterable<Float64Array>;
  onProving?(progress: ProofProgress): void;
}

/** A sweep's work is about rows² · (columns + overhead). The limit makes the whole proof some minutes. */
const SWEEP = { overhead: 400, mostColumns: 1500, limit: 6e11 };
/** Intervals for every row hold for fewer too. They serve a search that bars less than this share. */
const FEW_BARRED = 0.1;
const PROVERS_KEPT = 4;

const ILL_CONDITIONED = "The columns are too nearly collinear for the proof by intervals to allow for rounding.";
const OUT_OF_TIME = "The time limit passed before the proof by intervals was finished.";

/** The largest sets that a proof would still have to rule out, after this result. */
export function rowsToRuleOut({ grouping }: SearchSpec, { status, units, lowerBound }: SearchResult): number {
  if (status === "impossible" || lowerBound === units.length) return 0;
  return status === "flipped" && !grouping ? units.length - 1 : Number.POSITIVE_INFINITY;
}

export class IntervalCache {
  private readonly kept = new Recent<IntervalProver>(PROVERS_KEPT);
  private made: { linearisation?: Linearisation } | undefined;

  /** `neighbours` is for `frameOf`. */
  constructor(
    private readonly optimum: Optimum,
    private readonly neighbours?: number,
  ) {}

  async prove({ action, allowed, grouping }: SearchSpec, proofRun: ProofRun): Promise<Intervals> {
    const { wanted, deadline = Number.POSITIVE_INFINITY } = proofRun;
    const { optimum } = this;
    const { rows, columns } = optimum.stored.design;
    if (wanted < 1) return {};
    const products = optimum.stored.whitened || columns <= SWEEP.mostColumns ? columns : 0;
    const takesEveryPair = !optimum.isLeastSquares || isWide(optimum);
    if (takesEveryPair && rows ** 2 * (products + SWEEP.overhead) > SWEEP.limit)
      return { limit: `The proof by intervals compares every pair of rows, and ${integer(rows)} rows are too many.` };
    this.made ??= { linearisation: linearise(optimum, this.neighbours) };
    const { linearisation } = this.made;
    if (!linearisation) return { limit: ILL_CONDITIONED };

    const every = Uint8Array.from(optimum.weights, (weight) => Number(weight > 0));
    const scope = { action, allowed: new Uint8Array(rows) };
    for (const [unit, isAllowed] of allowed.entries())
      if (isAllowed) forEachRowOf(grouping, unit, (row) => (scope.allowed[row] = every[row]));
    const barred = every.reduce((sum, isRow, row) => sum + isRow - scope.allowed[row], 0);
    const prover = this.proverFor(linearisation, barred < FEW_BARRED * rows ? { action, allowed: every } : scope);

    let pass = 0;
    const finish = async (stage: Stage): Promise<Float64Array[] | undefined> => {
      const [results, closed]: [Float64Array[], number] = [[], prover.intervals.proved.levels.at(-1)?.size ?? 0];
      pass++;
      for await (const values of proofRun.run(stage)) {
        if (performance.now() > deadline) return undefined;
        results.push(values);
        proofRun.onProving?.({ pass, closed, done: results.length, total: stage.total });
      }
      return results;
    };
    const { basis } = linearisation;
    const isUnsolved = basis.kind === "solved" && rowMeasures(optimum, linearisation).lengths.includes(0);
    if (isUnsolved && !(await finish({ linearisation: { ...linearisation, basis }, total: rows })))
      return { limit: OUT_OF_TIME };
    // Its intervals are cheap enough to prove for each query, among the rows that could matter to it.
    if (optimum.isLeastSquares) return { proved: { linearisation, scope, levels: [] } };
    let sweep = prover.plan(wanted);
    for (; sweep; sweep = prover.plan(wanted)) {
      const strips = await finish(sweep);
      if (!strips) break;
      prover.accept(sweep, strips);
    }
    const { proved, limit } = prover.intervals;
    return { proved: { ...proved, scope }, limit: sweep ? OUT_OF_TIME : limit };
  }

  private proverFor(linearisation: Linearisation, scope: Scope): IntervalProver {
    const key = scope.action + scope.allowed.join("");
    const prover = this.kept.peek(key) ?? new IntervalProver(linearisation, scope);
    this.kept.set(key, prover);
    return prover;
  }
}
