import { Recent } from "../base/memo.js";
import { option } from "../base/options.js";
import type { RunOptions } from "../engine/engine.js";
import { bestClass } from "../goal/goal.js";
import { marginOf, type Outcome, whyUnreachable } from "../goal/outcome.js";
import { ClassCounts, noSet, rowsOf, type SearchSpec } from "../goal/spec.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import { surrogateSearch } from "../search/surrogate-search.js";
import { classSizes, type Edit, isEmpty, keepsEveryClass } from "../solver/problem.js";
import { runControls } from "./controls.js";
import {
  type FindOptions,
  type Judge,
  type JudgedResult,
  outcomeOf,
  type Probe,
  type Probed,
  passOnFailure,
  type RetrainingProgress,
  type Trial,
} from "./judge.js";
import { pairsFor } from "./pairs.js";
import { type Rivals, Surrogates } from "./surrogates.js";
import type { Case } from "./trainer.js";
import { caseOf, isSameProbe, keyOf, probeOf, type Retrained, type Trainings } from "./trainings.js";

/** Queries whose retrainings are remembered, so that asking again trains nothing twice. */
const REMEMBERED_QUERIES = 16;

/** What one edit did to one query. Gains are there if a search asked for them. */
interface Known {
  readonly outcome: Outcome;
  readonly influences?: Float32Array;
  /** The action and the target that the gains are for. */
  readonly aim: string;
}

/** Any training but flipset's own solver. It decides every flip, and flipset's model only guides the choice of rows. */
export class OutsideJudge implements Judge {
  readonly costly = true;
  readonly #surrogates: Surrogates;
  readonly #sizes: readonly number[];
  readonly #known = new Recent<Map<string, Known>>(REMEMBERED_QUERIES);
  #warnings: string[] | undefined;

  constructor(
    private readonly trainings: Trainings,
    readonly settings: Judge["settings"],
    private readonly model: Model,
  ) {
    this.#surrogates = new Surrogates(trainings);
    this.#sizes = classSizes(model.problem);
  }

  async prepare(queries: Queries, { signal }: RunOptions): Promise<Queries> {
    // The rebuilt pipeline starts out as the built-in model.
    if (!this.settings.trainer || queries.records.length === 0) return queries;
    return this.trainings.with({}, signal, async (original) => {
      this.#warnings ??= await this.#doubtsAbout(original);
      const warnings = this.#warnings;
      const outcomes = await original.decide(queries.records.map(caseOf));
      return { ...queries, outcomes, warnings: queries.warnings.map((own) => [...own, ...warnings]) };
    });
  }

  async retrain(trials: readonly Trial[], { signal }: RunOptions): Promise<(Outcome[] | null)[]> {
    const results: (Outcome[] | null)[] = [];
    for (const { edit, queries, rows = [] } of trials) {
      const cases = [
        ...queries.flatMap(({ records }) => records.map(caseOf)),
        ...rows.map((row) => this.trainings.cases[row]),
      ];
      if (!keepsEveryClass(this.model.problem, this.#sizes, edit)) results.push(null);
      else if (cases.length === 1) results.push([(await this.#try(cases[0], edit, signal)).outcome]);
      else results.push(await this.trainings.with(edit, signal, (retrained) => retrained.decide(cases)));
    }
    return results;
  }

  probe({ cases, edit, question: spec, aimsAt }: Probe, { signal }: RunOptions): Promise<Probed> {
    return this.trainings.with(edit, signal, async (retrained) => {
      const outcomes =
        (isEmpty(edit) && cases.outcomes?.slice()) || (await retrained.decide(cases.records.map(caseOf)));
      const aims = [...aimsAt(outcomes)].map(([at, rival]) => ({
        at,
        rival,
        decided: bestClass(outcomes[at].scores, rival),
      }));
      const rows = edit.remove ?? edit.relabel ?? [];
      const found = await this.#surrogates.influencesOfEach(retrained, cases, aims, spec.action, rows);
      // A guide knows two classes. A row that leaves them both does only half of what it would by changing sides.
      const shareOf = ({ decided, rival }: Rivals, row: number): number =>
        [decided, rival].includes(spec.to?.[row] ?? decided) ? 1 : 0.5;
      const influences = aims.map(
        (aim, place) => [aim.at, found[place].map((influence, row) => influence * shareOf(aim, row))] as const,
      );
      return { outcomes, gains: new Map(influences) };
    });
  }

  async *findSets(queries: Queries, spec: SearchSpec, options: FindOptions): AsyncGenerator<JudgedResult> {
    for (let at = 0; at < queries.records.length; at++)
      yield await this.#findSet(sliceQueries(queries, at, at + 1), spec, options);
  }

  async #findSet(query: Queries, spec: SearchSpec, options: FindOptions): Promise<JudgedResult> {
    const { model } = this;
    const { labels } = model.problem;
    const { action, grouping, allowed } = spec;
    const { stop, signal = stop, retrainings: budget = 0 } = options;
    const first = outcomeOf(model, query, 0);
    const reason = whyUnreachable(spec, first);
    if (reason) return { ...noSet("impossible", reason), retrainings: 0 };
    const asked = caseOf(query.records[0]);
    const [decided, runnerUp] = [first.label, spec.target ?? bestClass(first.scores, first.label)];
    const to = model.classes.length > 2 ? labels.map((own) => (own === runnerUp ? decided : runnerUp)) : undefined;
    const editOf = (rows: readonly number[]): Edit =>
      action === "remove"
        ? { remove: rows }
        : { relabel: rows, ...(to && { to: Object.fromEntries(rows.map((row) => [row, to[row]])) }) };
    const isSupporter = (label: number): boolean =>
      spec.target === undefined ? label === decided : label !== spec.target;
    const marginAfter = (outcome: Outcome): number => marginOf(spec, decided, outcome);
    const report = (stage: RetrainingProgress["stage"], done: number, total: number, units?: readonly number[]): void =>
      options.onRetraining?.({
        query: asked.id,
        stage,
        done,
        total,
        best: units ? rowsOf(grouping, units).map((row) => model.ids[row]) : null,
      });

    const outcomes = new Map<string, Outcome>();
    report("search", 0, budget);
    const result = await surrogateSearch({
      spec,
      budget,
      stop,
      classCounts: ClassCounts.of({ ...spec, to }, model.problem),
      supporters: allowed.map(
        (isAllowed, unit) => isAllowed && Number(rowsOf(grouping, [unit]).some((row) => isSupporter(labels[row]))),
      ),
      onAttempt: (tried, best) => report("search", tried, budget, best),
      retrain: async (units) => {
        const rows = rowsOf(grouping, units);
        const { outcome, influences } = await this.#try(
          asked,
          editOf(rows),
          signal,
          async (retrained, { scores }) => {
            const blend = new Float32Array(labels.length);
            for (const { share, ...rivals } of pairsFor(spec, first.scores, decided, scores)) {
              const influences = await this.#surrogates.influences(retrained, query, rivals, action, rows);
              for (let row = 0; row < blend.length; row++) blend[row] += share * influences[row];
            }
            return blend;
          },
          `${action},${spec.target}`,
        ).catch(passOnFailure(options));
        outcomes.set(keyOf(editOf(rows)), outcome);
        // The model as it was is no flip, however a trainer that is random may answer now.
        return { margin: marginAfter(units.length === 0 ? first : outcome), influences: influences as Float32Array };
      },
    });

    const edit = editOf(rowsOf(grouping, result.units));
    const flips = async (changes: Edit): Promise<boolean> =>
      marginAfter((await this.#try(asked, changes, signal).catch(passOnFailure(options))).outcome) < 0;
    const isFlip = result.status === "flipped";
    const times = isFlip ? (options.controls ?? 0) : 0;
    const set = {
      rows: rowsOf(grouping, result.units),
      name: JSON.stringify({ ...asked, id: null }),
      onControl: (done: number) => report("controls", done, times, result.units),
    };
    const controls = await runControls(model.problem, { ...set, editOf, succeeds: flips, stop }, times);
    return {
      ...result,
      retrainings: result.iterations,
      ...(isFlip && { after: outcomes.get(keyOf(edit)), to: edit.to, controls }),
      ...(isFlip &&
        stop?.aborted && {
          warnings: ["The work was stopped early. This is the smallest set that had flipped by then."],
        }),
    };
  }

  async #try(
    asked: Case,
    edit: Edit,
    signal: AbortSignal | undefined,
    score?: (retrained: Retrained, outcome: Outcome) => Promise<Float32Array>,
    aim = "",
  ): Promise<Known> {
    const known = await this.#known.get(JSON.stringify(asked), async () => new Map());
    const key = keyOf(edit);
    const earlier = known.get(key);
    if (earlier && (earlier.aim === aim || !score)) return earlier;
    return this.trainings.with(edit, signal, async (retrained) => {
      const [outcome] = await retrained.decide([asked]);
      const result = { outcome, aim, influences: await score?.(retrained, outcome) };
      known.set(key, result);
      return result;
    });
  }

  /** Whether this trainer, on the same rows, is the one that the model was fitted with. */
  async #doubtsAbout(original: Retrained): Promise<string[]> {
    const { arrays, summary } = this.model;
    if (this.trainings.repeats > 1 || !arrays.probe) return [];
    if (!summary.trainer?.repeatable) return [notRepeatable()];
    if (isSameProbe(arrays.probe, await probeOf(original, this.trainings.cases))) return [];
    return [
      "From the same rows, the trainer now gives other answers than when the model was fitted. " +
        `Check that it is the same one. If it is random, use ${option("repeats")}.`,
    ];
  }
}

export const notRepeatable = (): string =>
  "The trainer gave two different models from the same rows, so a flip may be chance, and may not come again. " +
  `Fix its seed, or judge each set by the mean of several trainings with ${option("repeats")}.`;
