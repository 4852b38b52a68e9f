import { InputError } from "../base/errors.js";
import { badOption, option } from "../base/options.js";
import type { RunOptions } from "../engine/engine.js";
import { applyRefit, type RawCases, refitWithout } from "../features/refit.js";
import type { Goal } from "../goal/goal.js";
import { rowsOf, type SearchResult, type SearchSpec } from "../goal/spec.js";
import { retunedShift, retunedThreshold } from "../goal/tuned-threshold.js";
import type { Matrix } from "../linalg/matrix.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import type { Action } from "../record/record.js";
import { classTotals, isEmpty } from "../solver/problem.js";
import { quoted } from "../table/cells.js";
import type { Outcome } from "../task/outcome.js";
import type { GoalResult, JudgedResult, Trial } from "./judge.js";
import { refittable } from "./refittable.js";
import { rereadColumn } from "./rereading.js";
import { SolverJudge } from "./solver.js";

/** flipset's own solver, giving what the same `fit` on the edited rows would. A rough trial keeps the features frozen. */
export class RebuiltJudge extends SolverJudge {
  override readonly settings = { rebuildFeatures: true } as const;

  /** Features do not depend on the labels. */
  override canProve(action: Action): boolean {
    const { settings, summary } = this.model.manifest;
    return action === "relabel" && settings.classWeight !== "balanced" && !summary.tunedThreshold;
  }

  protected override get trained() {
    const { model } = this;
    return model.memo.of(RebuiltJudge, () => {
      const { statistics, ...rest } = refittable(model);
      const { settings, summary } = model.manifest;
      const totals = settings.classWeight === "balanced" ? classTotals(model.problem, model.classes) : undefined;
      return { ...rest, rebuilding: { statistics, classTotals: totals, tunesThreshold: summary.tunedThreshold } };
    });
  }

  protected override casesOf(queries: Queries): RawCases {
    if (!this.trained.rebuilding.statistics) return super.casesOf(queries);
    if (!queries.records.some(({ features }) => features)) return this.trained.casesOf(queries);
    throw new InputError(
      "bad-query",
      "The query was given as ready-made features, so they cannot be rebuilt. Give it as a text or a row, " +
        `or keep the features frozen with ${option("rebuildFeatures", "false")}.`,
    );
  }

  protected override featuresAfter({ edit: { remove = [], rough }, queries, rows = [] }: Trial): Matrix[] {
    const { rebuilding, casesOfRows } = this.trained;
    const all = [...queries.map((each) => this.casesOf(each)), casesOfRows(rows)];
    if (!rebuilding.statistics || rough || remove.length === 0) return all.map(({ features }) => features);
    const refit = refitWithout(rebuilding.statistics, remove);
    return all.map((cases) => applyRefit(refit, cases));
  }

  override async retrain(trials: readonly Trial[], options: RunOptions): Promise<(Outcome[] | null)[]> {
    for (const { edit, rule } of trials) {
      const reread = rule && rereadColumn(this.model, edit.remove ?? []);
      if (!reread) continue;
      throw badOption(
        `Without these rows, a second fit would no longer read ${quoted(reread.name)} as the same categories. Keep row ` +
          `${quoted(this.model.idOf(reread.row))}, or ask with ${option("rebuildFeatures", "false")}.`,
      );
    }
    const isRetuned = ({ edit }: Trial): boolean => !edit.rough && !isEmpty(edit);
    if (!this.trained.rebuilding.tunesThreshold || !trials.some(isRetuned)) return super.retrain(trials, options);
    const { problem, threshold } = this.model;
    const every = [...problem.labels.keys()];
    const results: (Outcome[] | null)[] = [];
    for (const trial of trials) {
      const [outcomes] = await super.retrain([{ ...trial, rows: [...(trial.rows ?? []), ...every] }], options);
      const logits = Float64Array.from(outcomes?.splice(-every.length) ?? [], ({ scores }) => scores[1]);
      const retuned = outcomes ? retunedThreshold(problem, trial.edit, logits) : threshold;
      results.push(outcomes?.map((outcome) => underBothThresholds(outcome, threshold, retuned)) ?? null);
    }
    return results;
  }

  override async findSet(goal: Goal, cases: Queries, spec: SearchSpec, options: RunOptions): Promise<GoalResult> {
    if (this.canProve(spec.action)) return new SolverJudge(this.model).findSet(goal, cases, spec, options);
    const result = await super.findSet(goal, cases, spec, options);
    const narrower = this.withoutRereading(spec, result);
    return narrower ? this.findSet(goal, cases, narrower, options) : result;
  }

  override async *findSets(queries: Queries, spec: SearchSpec, options: RunOptions): AsyncGenerator<JudgedResult> {
    if (this.canProve(spec.action)) return yield* new SolverJudge(this.model).findSets(queries, spec, options);
    let at = 0;
    for await (const result of super.findSets(queries, spec, options)) {
      const narrower = this.withoutRereading(spec, result);
      if (narrower) yield* this.findSets(sliceQueries(queries, at, at + 1), narrower, options);
      else yield result;
      at++;
    }
  }

  /** If a second `fit` would read a column otherwise without the set: the same search, but keeping the cause of that. */
  private withoutRereading(spec: SearchSpec, { units }: SearchResult): SearchSpec | undefined {
    const reread = spec.action === "remove" && rereadColumn(this.model, rowsOf(spec.grouping, units));
    if (!reread) return undefined;
    const kept = units.find((unit) => rowsOf(spec.grouping, [unit]).includes(reread.row)) as number;
    return { ...spec, allowed: spec.allowed.with(kept, 0) };
  }
}

/** A goal reads the scores, so they are moved to where the label leads by no more than either threshold gives it. */
function underBothThresholds(outcome: Outcome, first: number, retuned: number): Outcome {
  const shift = retunedShift(first, retuned);
  const against = outcome.label === 1 ? Math.min(shift, 0) : Math.max(shift, 0);
  return { ...outcome, retuned, scores: [0, outcome.scores[1] + against] };
}
