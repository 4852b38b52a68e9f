// One search under the user's own training: the goal in terms of retrainings, the search that suits the trainer's
// noise, and the controls on its set.

import { type Goal, judgedMargin, type Outcomes } from "../goal/goal.js";
import { ClassCounts, editOf, noSet, rowsOf, type SearchSpec } from "../goal/spec.js";
import { rowClasses } from "../model/labels.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { TrainerSearch } from "../search/attempts.js";
import type { LinearSearch } from "../search/linear-search.js";
import { noisySearch } from "../search/noisy-search.js";
import { deviationOf } from "../search/size-model.js";
import { surrogateSearch } from "../search/surrogate-search.js";
import type { Outcome } from "../task/outcome.js";
import { type Answer, type Claim, Controller } from "./controls.js";
import {
  type FindOptions,
  type GoalResult,
  type Judge,
  outcomeOf,
  passOnFailure,
  type RetrainingProgress,
  type TrainerFacts,
} from "./judge.js";
import { pairsOf } from "./pairs.js";
import { type Rerun, rerunOf } from "./reruns.js";
import type { Surrogates } from "./surrogates.js";
import { caseOf, keyOf } from "./trainings.js";

export interface Scored {
  readonly outcomes: Outcome[];
  readonly influences: Float32Array;
}

/** What the search needs of a trainer's judge. */
export interface ScoringJudge extends Judge, Pick<Surrogates, "linear"> {
  readonly model: Model;
  readonly training: TrainerFacts;
  score(
    rerun: Rerun,
    cases: Queries,
    goal: Goal,
    changed: { action: SearchSpec["action"]; rows: readonly number[] },
    signal: AbortSignal | undefined,
  ): Promise<Scored | undefined>;
}

const STOPPED = "The work was stopped early. This is the smallest set that had flipped by then.";

/** `unchanged` are the cases' outcomes in a noisy trainer's reruns with no row changed. */
export async function searchUnder(
  judge: ScoringJudge,
  goal: Goal,
  cases: Queries,
  spec: SearchSpec,
  unchanged: readonly Answer[],
  options: FindOptions,
): Promise<GoalResult> {
  const { model, training } = judge;
  const { problem } = model;
  const labels = rowClasses(model);
  const { action, grouping, allowed } = spec;
  const { stop, signal = stop, retrainings: budget = 0, controls: reruns = 0 } = options;
  const before = cases.records.map((_, at) => outcomeOf(model, cases, at));
  const reason = goal.whyUnreachable?.(before);
  if (reason) return { ...noSet("impossible", reason), retrainings: 0 };

  const pairs = pairsOf(goal.at(before).gradient);
  const [{ decided, rival } = { decided: 1, rival: 0 }] = pairs;
  // New labels are chosen once, so the search keeps to the first rival.
  const to = spec.to ?? (model.classes.length > 2 ? labels.map((own) => (own === rival ? decided : rival)) : undefined);
  const aim = (action === "relabel" && goal.variants?.(before)[0]) || goal;
  const changes = { action, grouping, to };
  const isSupporter = (row: number): boolean =>
    spec.target === undefined ? pairs.some((pair) => pair.decided === labels[row]) : labels[row] !== spec.target;
  const marginsIn = (answers: readonly Answer[]): number[] =>
    answers.flatMap((outcomes) => (outcomes ? judgedMargin(goal, outcomes) : []));
  const holds = (outcomes: Outcomes): boolean => judgedMargin(goal, outcomes) < 0;
  const claimOf = (units: readonly number[]): Claim => ({ cases, edit: editOf(changes, units), holds });

  const report = (stage: RetrainingProgress["stage"], done: number, total: number, units?: readonly number[]): void =>
    options.onRetraining?.({
      ...{ query: cases.records[0].id, stage, done, total },
      best: units ? rowsOf(grouping, units).map((row) => model.ids[row]) : null,
    });
  const controllerOf = (units: readonly number[]): Controller =>
    new Controller(judge, problem, options, (done, total) => report("controls", done, total, units));

  const ownOutcomes = new Map<string, Outcome[]>();
  const search: TrainerSearch = {
    ...{ spec: { ...spec, to }, labels, budget, stop },
    description: goal.description,
    classCounts: ClassCounts.of(changes, problem),
    supporters: allowed.map((isAllowed, unit) => isAllowed && Number(rowsOf(grouping, [unit]).some(isSupporter))),
    onAttempt: (tried, best) => report("search", tried, budget, best),
    async retrain(units, seed) {
      const edit = editOf(changes, units);
      const rerun = seed === 0 ? { edit, seed } : rerunOf(problem, edit, seed);
      const changed = { action, rows: rowsOf(grouping, units) };
      const scored = await judge.score(rerun, cases, aim, changed, signal).catch(passOnFailure(options));
      if (scored && seed === 0) ownOutcomes.set(keyOf(edit), scored.outcomes);
      return scored && { margin: judgedMargin(goal, scored.outcomes), influences: scored.influences };
    },
    async marginAfter(units) {
      const edit = editOf(changes, units);
      const [outcomes] = await judge.retrain([{ edit, queries: [cases] }], { signal }).catch(passOnFailure(options));
      if (outcomes) ownOutcomes.set(keyOf(edit), outcomes);
      return outcomes ? judgedMargin(goal, outcomes) : undefined;
    },
  };
  const check = async (units: readonly number[]) => {
    const { outcomes, ...controls } = await controllerOf(units).reruns(claimOf(units), true);
    return { ...controls, margins: marginsIn(outcomes) };
  };

  const linearSearch = async (): Promise<LinearSearch | undefined> => {
    // Where the budget could try every single row, the other search may prove its set smallest.
    if (training.noisy || allowed.reduce((sum, one) => sum + one, 0) <= budget) return undefined;
    const linear = await judge
      .linear(cases, signal)
      .catch(passOnFailure(options))
      .catch((error: unknown) => (stop?.aborted ? undefined : Promise.reject(error)));
    return linear && { ...linear, before, goals: (action === "remove" && goal.variants?.(before)) || [aim] };
  };

  const margins = marginsIn(unchanged);
  const noise = goal.isMean
    ? deviationOf(unchanged.flatMap((each) => (each ? goal.at(each).margin : [])))
    : training.noise;
  report("search", 0, budget);
  const { controls: rerun, ...result } =
    training.noisy && reruns > 0
      ? await noisySearch({ ...search, noise, unchanged: margins, reruns, check })
      : { ...(await surrogateSearch(search, await linearSearch())), controls: { tried: 0, held: 0 } };

  const [claim, controller] = [claimOf(result.units), controllerOf(result.units)];
  const outcomes = result.units.length > 0 ? ownOutcomes.get(keyOf(claim.edit)) : undefined;
  const random = {
    name: JSON.stringify({ ...caseOf(cases.records[0]), id: null }),
    editOf: (rows: readonly number[]) => editOf({ action, to }, rows),
  };
  const differs = goal.decided === undefined ? holds : ([{ label }]: Outcomes) => label !== goal.decided;
  const controls = training.noisy
    ? await controller.ofNoisy(claim, rerun, unchanged, differs, options.randomSets || !reruns ? random : undefined)
    : outcomes && (await controller.ofSmooth(claim, random));
  return {
    ...result,
    retrainings: result.iterations,
    ...(controls && { controls }),
    ...(outcomes && { outcomes, to: claim.edit.to }),
    ...(outcomes && stop?.aborted && { warnings: [STOPPED] }),
  };
}
