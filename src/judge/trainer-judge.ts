import { inOrder } from "../base/concurrent.js";
import { Recent } from "../base/memo.js";
import { option } from "../base/options.js";
import type { RunOptions } from "../engine/engine.js";
import type { Goal } from "../goal/goal.js";
import { PredictionGoal } from "../goal/prediction.js";
import type { SearchSpec } from "../goal/spec.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import { classSizes, keepsEveryClass } from "../solver/problem.js";
import { bestClass, type Outcome } from "../task/outcome.js";
import { type Answer, Controller } from "./controls.js";
import {
  type FindOptions,
  type GoalResult,
  type Judge,
  type JudgedResult,
  outcomeOf,
  type Probe,
  type Probed,
  type TrainerFacts,
  type Trial,
} from "./judge.js";
import { isSameProbe, measureNoise, type Noise, probedCases, probeOf } from "./noise.js";
import { pairsOf, type Rivals } from "./pairs.js";
import type { Rerun } from "./reruns.js";
import { Surrogates } from "./surrogates.js";
import type { Case } from "./trainer.js";
import { type Scored, searchUnder } from "./trainer-search.js";
import { caseOf, keyOf, type Trainings } from "./trainings.js";

/** Lists of cases whose retrainings are remembered, so that asking again trains nothing twice. */
const REMEMBERED = { lists: 16, cases: 64, thresholds: 4 };

/** With one worker, queries overlap only if an interrupt would lose little by it. */
const QUICK_QUERY_MS = 60_000;

/** What one training made of one list of cases. The influences are there if a search asked for them. */
interface Known {
  readonly outcomes: Outcome[] | null;
  readonly influences?: Float32Array;
  /** The action and the goal that the influences are for. */
  readonly toward?: string;
}

/** The user's own training. It decides every flip, and a surrogate model only chooses the rows to try. */
export class TrainerJudge implements Judge {
  readonly costly = true;
  readonly settings: Judge["settings"];
  readonly #surrogates: Surrogates;
  readonly #sizes: readonly number[];
  readonly #known = new Recent<Map<string, Known>>(REMEMBERED.lists);
  readonly #byThreshold: Recent<TrainerJudge>;
  #examined: (Noise & { warnings: string[] }) | undefined;

  constructor(
    readonly trainings: Trainings,
    readonly model: Model,
    byThreshold = new Recent<TrainerJudge>(REMEMBERED.thresholds),
  ) {
    this.#byThreshold = byThreshold;
    this.settings = { trainer: true, repeats: trainings.repeats };
    this.#surrogates = new Surrogates(trainings);
    this.#sizes = classSizes(model.problem);
  }

  /** The same trainer's judge of a regression with another threshold. */
  under(model: Model): TrainerJudge {
    if (Object.is(model.threshold, this.model.threshold)) return this;
    const key = String(model.threshold);
    const judge =
      this.#byThreshold.peek(key) ?? new TrainerJudge(this.trainings.under(model), model, this.#byThreshold);
    judge.#examined ??= this.#examined;
    this.#byThreshold.set(key, judge);
    return judge;
  }

  get training(): TrainerFacts {
    const { smooth = true, noise = 0 } = this.#examined ?? this.model.summary.trainer ?? {};
    const { workers, repeats } = this.trainings;
    return { workers: workers.size, noisy: !smooth, noise: noise / (this.#examined ? 1 : Math.sqrt(repeats)) };
  }

  async prepare(queries: Queries, { signal }: RunOptions): Promise<Queries> {
    if (queries.records.length === 0) return queries;
    const { outcomes } = await this.trainings.original({ cases: queries.records.map(caseOf) }, signal);
    this.#examined ??= await this.#examine(signal);
    const { warnings } = this.#examined;
    return { ...queries, outcomes, warnings: queries.warnings.map((own) => [...own, ...warnings]) };
  }

  async retrain(trials: readonly Trial[], { signal }: RunOptions): Promise<(Outcome[] | null)[]> {
    const retrain = async ({ edit, seed = 0, queries, rows = [], onUnfit }: Trial): Promise<Outcome[] | null> => {
      if (!keepsEveryClass(this.model.problem, this.#sizes, edit)) return null;
      const lists = queries.map(({ records }) => records.map(caseOf));
      const cases = [...lists.flat(), ...rows.map((row) => this.trainings.cases[row])];
      // Only the first list is remembered: the rest are other decisions, or training rows.
      const [known, key] = [this.#knownOf(lists[0] ?? []), keyFor({ edit, seed })];
      const earlier = cases.length === lists[0]?.length ? known?.get(key) : undefined;
      if (earlier?.outcomes || (earlier && !onUnfit)) return earlier.outcomes;
      const trained = await this.trainings.run({ edit, seed, cases }, signal);
      if ("unfit" in trained) onUnfit?.(trained.unfit);
      if ("unfit" in trained && cases.length > lists[0]?.length) return null;
      const outcomes = "unfit" in trained ? null : trained.outcomes;
      if (!known?.has(key)) known?.set(key, { outcomes: outcomes?.slice(0, lists[0].length) ?? null });
      return outcomes;
    };
    const results: (Outcome[] | null)[] = [];
    for await (const outcomes of inOrder(trials, this.training.workers, retrain)) results.push(outcomes);
    return results;
  }

  async probe({ cases, edit, spec, aimsAt }: Probe, { signal }: RunOptions): Promise<Probed | null> {
    const trained = await this.#surrogates.run({ edit }, cases, signal);
    if ("unfit" in trained) return null;
    const { outcomes, seen } = trained;
    const aims = [...aimsAt(outcomes)].map(([at, rival]) => ({
      at,
      rival,
      decided: bestClass(outcomes[at].scores, rival),
    }));
    const found = this.#surrogates.influencesOfEach(seen, aims, spec.action, edit[spec.action] ?? []);
    // A surrogate knows two classes. A row that leaves them both does only half of what it would by changing sides.
    const shareOf = ({ decided, rival }: Rivals, row: number): number =>
      [decided, rival].includes(spec.to?.[row] ?? decided) ? 1 : 0.5;
    const influences = aims.map(
      (aim, place) => [aim.at, found[place].map((influence, row) => influence * shareOf(aim, row))] as const,
    );
    return { outcomes, influences: new Map(influences) };
  }

  /** Retrains, and scores the rows toward the goal. Gives nothing if the trainer cannot fit the rows. */
  async score(
    rerun: Rerun,
    cases: Queries,
    goal: Goal,
    { action, rows }: { action: SearchSpec["action"]; rows: readonly number[] },
    signal: AbortSignal | undefined,
  ): Promise<Scored | undefined> {
    const [known, key] = [this.#knownOf(cases.records.map(caseOf)), keyFor(rerun)];
    const [earlier, toward] = [known?.get(key), JSON.stringify([action, goal])];
    if (earlier?.outcomes === null) return undefined;
    if (earlier?.influences && earlier.toward === toward)
      return { outcomes: earlier.outcomes, influences: earlier.influences };
    const trained = await this.#surrogates.run(rerun, cases, signal);
    if ("unfit" in trained) {
      known?.set(key, { outcomes: null });
      return undefined;
    }
    const { outcomes, seen } = trained;
    const influences = this.#surrogates.influences(seen, pairsOf(goal.at(outcomes).gradient), action, rows);
    known?.set(key, { outcomes, influences, toward });
    return { outcomes, influences };
  }

  /** The built-in model on the trainer's features, and these cases in them, if it is nearly the trainer's model. */
  linear(cases: Queries, signal: AbortSignal | undefined): ReturnType<Surrogates["linear"]> {
    return this.#surrogates.linear(cases, signal);
  }

  async findSet(goal: Goal, cases: Queries, spec: SearchSpec, options: FindOptions): Promise<GoalResult> {
    return searchUnder(this, goal, cases, spec, await this.#unchanged(cases, options), options);
  }

  async *findSets(queries: Queries, spec: SearchSpec, options: FindOptions): AsyncGenerator<JudgedResult> {
    const { workers } = this.training;
    const left = new AbortController();
    const signal = AbortSignal.any([left.signal, options.signal ?? options.stop ?? []].flat());
    // One lot of reruns serves every query.
    const unchanged = await this.#unchanged(queries, options);
    let isQuick = false;
    const find = async (_: unknown, at: number): Promise<JudgedResult> => {
      const started = performance.now();
      const goal = new PredictionGoal(spec, outcomeOf(this.model, queries, at).label);
      const own = unchanged.map((outcomes) => outcomes && [outcomes[at]]);
      const query = sliceQueries(queries, at, at + 1);
      const { outcomes, ...result } = await searchUnder(this, goal, query, spec, own, { ...options, signal });
      isQuick = performance.now() - started < QUICK_QUERY_MS;
      return { ...result, after: outcomes?.[0] };
    };
    try {
      // One more query than workers, so that none of them waits for a surrogate.
      yield* inOrder(queries.records, () => workers + Number(workers > 1 || isQuick), find);
    } finally {
      left.abort();
    }
  }

  async #unchanged(cases: Queries, options: FindOptions): Promise<Answer[]> {
    if (!this.training.noisy || cases.records.length === 0) return [];
    const report = (done: number, total: number): void =>
      options.onRetraining?.({ query: cases.records[0].id, stage: "controls", done, total, best: null });
    return new Controller(this, this.model.problem, options, report).unchanged(cases);
  }

  #knownOf(cases: readonly Case[]): Map<string, Known> | undefined {
    if (cases.length === 0 || cases.length > REMEMBERED.cases) return undefined;
    const key = JSON.stringify(cases);
    const known = this.#known.peek(key) ?? new Map<string, Known>();
    this.#known.set(key, known);
    return known;
  }

  /** What `fit` measured stands, if this is the trainer that it measured. */
  async #examine(signal: AbortSignal | undefined): Promise<Noise & { warnings: string[] }> {
    const { trainings } = this;
    const { probe } = this.model.arrays;
    const { repeatable, smooth } = this.model.summary.trainer ?? {};
    const warnings: string[] = [];
    let isSame = true;
    if (probe && trainings.repeats === 1) {
      const probed = repeatable && (await trainings.original({ cases: probedCases(trainings) }, signal));
      isSame = !probed || isSameProbe(probe, probeOf(probed.outcomes));
      if (!repeatable || !isSame) warnings.push(repeatable ? OTHER_TRAINER : notRepeatable());
    }
    if (isSame && smooth !== undefined) return { smooth, noise: this.training.noise, warnings };
    const measured = await measureNoise(trainings, signal);
    return { ...measured, smooth: measured.smooth && repeatable === true, warnings };
  }
}

const keyFor = ({ edit, seed }: Rerun): string => `${seed}:${keyOf(edit)}`;

const OTHER_TRAINER =
  "From the same rows, the trainer now gives other answers than when the model was fitted. Check that it is the same one.";

export const notRepeatable = (): string =>
  "The trainer gave two different models from the same rows and seed, so no one can check a result's exact figures. " +
  `Take all its randomness from the seed, or judge each set by the mean of several trainings with ${option("repeats")}.`;
