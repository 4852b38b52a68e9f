import { ConvergenceError, InputError } from "../base/errors.js";
import { Engine, type RunOptions } from "../engine/engine.js";
import type { RawCases } from "../features/refit.js";
import { labelGoal } from "../goal/cases.js";
import type { Retrained } from "../goal/confirm.js";
import type { GoalOnCases } from "../goal/context.js";
import type { DecisionRule, Goal, Outcomes } from "../goal/goal.js";
import { PredictionGoal } from "../goal/prediction.js";
import type { SearchResult, SearchSpec } from "../goal/spec.js";
import { selectRows } from "../linalg/build-matrix.js";
import { type Matrix, sliceRows } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Action } from "../record/record.js";
import type { Block } from "../search/answer.js";
import { classSizes, isEmpty, keepsEveryClass, rowLogits, taskOf } from "../solver/problem.js";
import type { Rebuilding } from "../solver/rebuilt.js";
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

type Trained = Pick<Model, "problem" | "coefficients">;

/** Stored on first use: fitting, saving and verifying need none of it. */
export function engineOf(model: Model, { problem, coefficients }: Trained = model): Engine {
  return model.memo.of(problem, () => {
    const engine = new Engine(problem, coefficients);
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
  readonly settings: Judge["settings"] = {};
  readonly costly = false;

  constructor(protected readonly model: Model) {}

  canProve(_action: Action): boolean {
    return true;
  }

  /** What is retrained, and what each retraining fits again beside the coefficients. */
  protected get trained(): Trained & { readonly rebuilding?: Rebuilding } {
    return this.model;
  }

  /** In the columns of `trained`. */
  protected casesOf({ features }: Queries): RawCases {
    return { features, numbers: [] };
  }

  /** The features of a trial's queries, and then of its rows, once its edit is made. */
  protected featuresAfter({ queries, rows = [] }: Trial): Matrix[] {
    return [...queries.map(({ features }) => features), selectRows(this.model.problem.features, rows)];
  }

  private get engine(): Engine {
    return engineOf(this.model, this.trained);
  }

  async prepare(queries: Queries): Promise<Queries> {
    return queries;
  }

  async retrain(trials: readonly Trial[], options: RunOptions): Promise<(Outcome[] | null)[]> {
    const { problem, coefficients, rebuilding } = this.trained;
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
      const retrained = await this.engine.retrain(edits, options, rebuilding).catch((error: unknown): undefined[] => {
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
    query: Queries,
    rule: DecisionRule,
    options: RunOptions,
  ): Promise<Outcome> {
    const { threshold, margin } = rule;
    const spec: SearchSpec = { threshold, margin, method: "search", action: "remove", allowed: new Uint8Array() };
    const block = { goals: [this.flipOf(this.casesOf(query), 0, rule)], retrained };
    const { status, logits = [] } = await firstOf(this.answer(spec, block, options));
    return { ...outcomeAt(this.model, logits), unproved: status !== "flipped" };
  }

  async probe({ cases, edit, spec, aimsAt }: Probe, options: RunOptions): Promise<Probed> {
    const outcomes = (await this.retrain([{ edit, queries: [cases] }], options))[0] as Outcome[];
    const aims = [...aimsAt(outcomes)];
    const { features } = this.casesOf(cases);
    const goals = aims.map(([at, label]) => ({
      cases: sliceRows(features, at, at + 1),
      gradient: labelGoal(spec, label).at([outcomes[at]]).gradient,
    }));
    const changes = { action: spec.action, to: spec.to, rebuilding: this.trained.rebuilding };
    const effects = { goals, changes, rows: edit.remove ?? edit.relabel ?? [] };
    const influences = aims.length > 0 ? await this.engine.effects(effects, options) : [];
    return { outcomes, influences: new Map(aims.map(([at], place) => [at, influences[place]])) };
  }

  /** The smallest set that it can confirm for any goal, with what the retrained model says of the goal's cases. */
  async findSet(
    goal: Goal,
    queries: Queries,
    spec: SearchSpec,
    options: RunOptions,
  ): Promise<SearchResult & { readonly outcomes?: Outcomes }> {
    const { model } = this;
    const { features: cases, numbers } = this.casesOf(queries);
    const before = this.outcomesOf(cases, this.trained.coefficients);
    const result = await firstOf(this.answer(spec, { goals: [{ goal, cases, numbers, before }] }, options));
    return { ...result, outcomes: result.logits && outcomesOf(taskOf(model.problem), result.logits, model.threshold) };
  }

  async *findSets(queries: Queries, spec: SearchSpec, options: RunOptions): AsyncGenerator<JudgedResult> {
    const cases = this.casesOf(queries);
    const [total] = cases.features.shape;
    for (let start = 0; start < total; start += BLOCK_QUERIES) {
      const length = Math.min(BLOCK_QUERIES, total - start);
      const goals = Array.from({ length }, (_, at) => this.flipOf(cases, start + at, spec));
      const overflowing = goals.findIndex(({ before }) => !before[0].scores.every(Number.isFinite));
      if (overflowing >= 0) {
        const message = `The features of query ${start + overflowing} are so large that its score overflows. Check them.`;
        throw new InputError("bad-query", message);
      }
      for await (const result of this.answer(spec, { goals }, options)) {
        yield result.logits ? { ...result, after: outcomeAt(this.model, result.logits) } : result;
      }
    }
  }

  private answer(spec: SearchSpec, block: Block, options: RunOptions): AsyncGenerator<SearchResult> {
    return this.engine.answer({ ...spec, rebuilding: this.trained.rebuilding }, block, options);
  }

  /** The goal of flipping the prediction for one of the cases. */
  private flipOf({ features, numbers }: RawCases, row: number, rule: DecisionRule): GoalOnCases {
    const first = taskOf(this.model.problem).predict(
      rowLogits(features, row, this.trained.coefficients),
      rule.threshold,
    );
    return {
      goal: new PredictionGoal(rule, first.label),
      cases: sliceRows(features, row, row + 1),
      numbers: numbers.map((values) => values.slice(row, row + 1)),
      before: [first],
    };
  }

  private decide(trial: Trial, coefficients: Float64Array): Outcome[] {
    return this.featuresAfter(trial).flatMap((features) => this.outcomesOf(features, coefficients));
  }

  private outcomesOf(features: Matrix, coefficients: Float64Array): Outcome[] {
    return Array.from({ length: features.shape[0] }, (_, row) => outcomeUnder(this.model, coefficients, features, row));
  }
}
