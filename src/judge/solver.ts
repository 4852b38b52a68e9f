import { ConvergenceError, InputError } from "../base/errors.js";
import { Engine, type RunOptions } from "../engine/engine.js";
import { towardLabel } from "../goal/cases.js";
import type { Retrained } from "../goal/confirm.js";
import type { DecisionRule } from "../goal/goal.js";
import type { Outcome } from "../goal/outcome.js";
import type { SearchResult, SearchSpec } from "../goal/spec.js";
import { type Matrix, sliceRows } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { classSizes, isEmpty, keepsEveryClass, rowLogits } from "../solver/problem.js";
import {
  type Judge,
  type JudgedResult,
  outcomeAt,
  outcomeUnder,
  type Probe,
  type Probed,
  type Trial,
} from "./judge.js";

/** Threads run at most this many queries ahead of a reader who has stopped reading. */
const BLOCK_QUERIES = 4096;
/** Coefficients held at once, in numbers: 128 MB. */
const BATCH_VALUES = 2 ** 24;
const BATCH_EDITS = 64;

/** Threads hold the memory, so a model that is dropped without `dispose` must still end them. */
const dropped = new FinalizationRegistry<Engine>((engine) => engine.close());

/** Stored on first use: fitting, saving and verifying need none of it. */
export function engineOf(model: Model): Engine {
  return model.memo.of(Engine, () => {
    const engine = new Engine(model.problem, model.coefficients);
    dropped.register(model.memo, engine, engine);
    model.onDispose(() => {
      dropped.unregister(engine);
      engine.close();
    });
    return engine;
  });
}

const isRuledOnly = ({ rule, queries, rows }: Trial): boolean => !!rule && queries.length === 1 && !rows;

/** flipset's own solver, with the features and weights frozen. */
export class SolverJudge implements Judge {
  readonly settings = {};
  readonly costly = false;

  constructor(private readonly model: Model) {}

  async prepare(queries: Queries): Promise<Queries> {
    return queries;
  }

  async retrain(trials: readonly Trial[], options: RunOptions): Promise<(Outcome[] | null)[]> {
    const { model } = this;
    const { problem, coefficients } = model;
    const sizes = classSizes(problem);
    const results = trials.map((trial) => (isEmpty(trial.edit) ? this.decide(trial, coefficients) : null));
    const wanted = [...trials.keys()].filter((at) => !results[at] && keepsEveryClass(problem, sizes, trials[at].edit));
    const batchSize = Math.max(
      1,
      Math.min(BATCH_EDITS * (options.jobs ?? 1), Math.floor(BATCH_VALUES / coefficients.length)),
    );
    for (let start = 0; start < wanted.length; start += batchSize) {
      const batch = wanted.slice(start, start + batchSize);
      const edits = batch.map((at) => trials[at].edit);
      const retrained = await engineOf(model)
        .retrain(edits, options)
        .catch((error: unknown): undefined[] => {
          // An error bound holds wherever training ends, so it may yet settle a lone case.
          if (error instanceof ConvergenceError && batch.every((at) => isRuledOnly(trials[at]))) return [];
          throw error;
        });
      for (const [member, at] of batch.entries()) {
        const [{ edit, queries, rule }, reached] = [trials[at], retrained[member]];
        const outcomes = reached ? this.decide(trials[at], reached) : [];
        if (rule) outcomes[0] = await this.confirmed({ edit, coefficients: reached }, queries[0], rule, options);
        results[at] = outcomes;
      }
    }
    return results;
  }

  private async confirmed(
    retrained: Retrained,
    { features }: Queries,
    rule: DecisionRule,
    options: RunOptions,
  ): Promise<Outcome> {
    const { threshold, margin, target } = rule;
    const spec: SearchSpec = {
      threshold,
      margin,
      target,
      method: "search",
      action: "remove",
      allowed: new Uint8Array(),
    };
    const block = { queries: features, logits: [rowLogits(features, 0, this.model.coefficients)], retrained };
    const findings: SearchResult[] = [];
    for await (const result of engineOf(this.model).answer(spec, block, options)) findings.push(result);
    const [{ status, logits = [] }] = findings;
    return { ...outcomeAt(this.model, logits), unproved: status !== "flipped" };
  }

  async probe({ cases, edit, question: spec, aimsAt }: Probe, options: RunOptions): Promise<Probed> {
    const outcomes = (await this.retrain([{ edit, queries: [cases] }], options))[0] as Outcome[];
    const aims = [...aimsAt(outcomes)].map(([point, label]) => ({
      point,
      toward: towardLabel(spec, label, outcomes[point]),
    }));
    const changes = { action: spec.action, to: spec.to };
    const effects = { points: cases.features, aims, changes, rows: edit.remove ?? edit.relabel ?? [] };
    const influences = aims.length > 0 ? await engineOf(this.model).effects(effects, options) : [];
    return { outcomes, gains: new Map(aims.map(({ point }, at) => [point, influences[at]])) };
  }

  async *findSets({ features }: Queries, spec: SearchSpec, options: RunOptions): AsyncGenerator<JudgedResult> {
    const { coefficients } = this.model;
    for (let start = 0; start < features.shape[0]; start += BLOCK_QUERIES) {
      const queries = sliceRows(features, start, Math.min(start + BLOCK_QUERIES, features.shape[0]));
      const logits = Array.from({ length: queries.shape[0] }, (_, row) => rowLogits(queries, row, coefficients));
      const overflowing = logits.findIndex((each) => !each.every(Number.isFinite));
      if (overflowing >= 0) {
        const message = `The features of query ${start + overflowing} are so large that its score overflows. Check them.`;
        throw new InputError("bad-query", message);
      }
      for await (const result of engineOf(this.model).answer(spec, { queries, logits }, options)) {
        yield result.logits ? { ...result, after: outcomeAt(this.model, result.logits) } : result;
      }
    }
  }

  private decide({ queries, rows = [] }: Trial, coefficients: Float64Array): Outcome[] {
    const at = (features: Matrix, row: number) => outcomeUnder(this.model, coefficients, features, row);
    return [
      ...queries.flatMap(({ features, records }) => records.map((_, row) => at(features, row))),
      ...rows.map((row) => at(this.model.problem.features, row)),
    ];
  }
}
