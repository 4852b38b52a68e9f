import { ConvergenceError, InputError } from "../base/errors.js";
import { Engine, type RunOptions } from "../engine/engine.js";
import { labelGoal } from "../goal/cases.js";
import type { Retrained } from "../goal/confirm.js";
import type { GoalOnCases } from "../goal/context.js";
import type { DecisionRule, Goal, Outcomes } from "../goal/goal.js";
import { PredictionGoal } from "../goal/prediction.js";
import type { SearchResult, SearchSpec } from "../goal/spec.js";
import { type Matrix, sliceRows } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { classSizes, isEmpty, keepsEveryClass, rowLogits, taskOf } from "../solver/problem.js";
import type { Outcome } from "../task/outcome.js";
import { outcomesOf } from "../task/task.js";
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

async function firstOf(results: AsyncGenerator<SearchResult>): Promise<SearchResult> {
  const [{ value }] = [await results.next(), await results.return(undefined)];
  return value;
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
    const { threshold, margin } = rule;
    const spec: SearchSpec = { threshold, margin, method: "search", action: "remove", allowed: new Uint8Array() };
    const block = { goals: [this.flipOf(features, 0, rule)], retrained };
    const { status, logits = [] } = await firstOf(engineOf(this.model).answer(spec, block, options));
    return { ...outcomeAt(this.model, logits), unproved: status !== "flipped" };
  }

  async probe({ cases, edit, question: spec, aimsAt }: Probe, options: RunOptions): Promise<Probed> {
    const outcomes = (await this.retrain([{ edit, queries: [cases] }], options))[0] as Outcome[];
    const aims = [...aimsAt(outcomes)];
    const goals = aims.map(([at, label]) => ({
      cases: sliceRows(cases.features, at, at + 1),
      gradient: labelGoal(spec, label).at([outcomes[at]]).gradient,
    }));
    const effects = { goals, changes: { action: spec.action, to: spec.to }, rows: edit.remove ?? edit.relabel ?? [] };
    const influences = aims.length > 0 ? await engineOf(this.model).effects(effects, options) : [];
    return { outcomes, gains: new Map(aims.map(([at], place) => [at, influences[place]])) };
  }

  /** The smallest set that it can confirm for any goal, with what the retrained model says of the goal's cases. */
  async findSet(
    goal: Goal,
    { features: cases }: Pick<Queries, "features">,
    spec: SearchSpec,
    options: RunOptions,
  ): Promise<SearchResult & { readonly outcomes?: Outcomes }> {
    const { model } = this;
    const before = Array.from({ length: cases.shape[0] }, (_, row) =>
      outcomeUnder(model, model.coefficients, cases, row),
    );
    const result = await firstOf(engineOf(model).answer(spec, { goals: [{ goal, cases, before }] }, options));
    return { ...result, outcomes: result.logits && outcomesOf(taskOf(model.problem), result.logits, model.threshold) };
  }

  async *findSets({ features }: Queries, spec: SearchSpec, options: RunOptions): AsyncGenerator<JudgedResult> {
    for (let start = 0; start < features.shape[0]; start += BLOCK_QUERIES) {
      const length = Math.min(BLOCK_QUERIES, features.shape[0] - start);
      const goals = Array.from({ length }, (_, at) => this.flipOf(features, start + at, spec));
      const overflowing = goals.findIndex(({ before }) => !before[0].scores.every(Number.isFinite));
      if (overflowing >= 0) {
        const message = `The features of query ${start + overflowing} are so large that its score overflows. Check them.`;
        throw new InputError("bad-query", message);
      }
      for await (const result of engineOf(this.model).answer(spec, { goals }, options)) {
        yield result.logits ? { ...result, after: outcomeAt(this.model, result.logits) } : result;
      }
    }
  }

  /** The goal of flipping the prediction for one row of features. */
  private flipOf(features: Matrix, row: number, rule: DecisionRule): GoalOnCases {
    const first = taskOf(this.model.problem).predict(rowLogits(features, row, this.model.coefficients), rule.threshold);
    return { goal: new PredictionGoal(rule, first.label), cases: sliceRows(features, row, row + 1), before: [first] };
  }

  private decide({ queries, rows = [] }: Trial, coefficients: Float64Array): Outcome[] {
    const at = (features: Matrix, row: number) => outcomeUnder(this.model, coefficients, features, row);
    return [
      ...queries.flatMap(({ features, records }) => records.map((_, row) => at(features, row))),
      ...rows.map((row) => at(this.model.problem.features, row)),
    ];
  }
}
