// A statistic of the whole model, computed anew and as a range, since each case's answer comes with an error bound.

import { rebuild } from "../judge/rebuilt.js";
import type { Model } from "../model/model.js";
import { type Queries, sliceQueries } from "../model/queries.js";
import type { Sample } from "../query/statistic.js";
import type { Statistic } from "../record/shift.js";
import type { Edit, Problem } from "../solver/problem.js";
import type { Outcome } from "../task/outcome.js";
import { possibleLabels, predictionFrom } from "./check-probabilities.js";
import { softmax } from "./objective.js";
import { type Answer, CheckingSolver } from "./solver.js";

export type Range = readonly [low: number, high: number];

/** What a model says of one case. `error` bounds that of its logits. */
export interface Said extends Pick<Outcome, "probabilities" | "value"> {
  /** More than one if the case is too near a tie to tell. */
  readonly labels: readonly string[];
  readonly error: number;
}

/** Each of a sample's figures, where it has one. */
export type Ranges = Partial<Record<"statistic" | "group" | "others" | "accuracy" | "rmse", Range>>;

function meanOf(ranges: readonly Range[]): Range {
  const [low, high] = [0, 1].map((end) => ranges.reduce((sum, range) => sum + range[end], 0) / ranges.length);
  return [low, high];
}

export const around = (value: number, error: number): Range => [value - error, value + error];

const has = ({ labels }: Said, label: string): Range => [
  Number(labels.every((each) => each === label)),
  Number(labels.includes(label)),
];

export function rangesOf({ classes, problem }: Model, asked: Statistic, sample: Sample, said: readonly Said[]): Ranges {
  const { queries, members } = sample;
  const scale = problem.units?.scale;
  const labelled = queries.records.flatMap(({ label }, at) => (label === undefined ? [] : { ...said[at], label }));
  const lossOf = ({ probabilities = [], value = 0, error, label }: (typeof labelled)[number]): Range => {
    if (!scale) return around(-Math.log(Math.max(probabilities[classes.indexOf(label)], 2 ** -52)), error);
    const [low, high] = around(Math.abs(value - Number(label)), scale * error);
    return [Math.max(low, 0) ** 2, high ** 2];
  };
  const loss = meanOf(labelled.map(lossOf));
  const quality: Ranges = scale
    ? { rmse: [Math.sqrt(loss[0]), Math.sqrt(loss[1])] }
    : { accuracy: meanOf(labelled.map((each) => has(each, each.label))) };
  const ranges = labelled.length > 0 ? quality : {};
  if (asked.kind !== "gap") return asked.kind === "loss" ? { ...ranges, statistic: loss } : ranges;
  const figureOf = (each: Said): Range =>
    asked.label === undefined ? around(each.value ?? 0, (scale ?? 1) * each.error) : has(each, asked.label);
  const [group, others] = [true, false].map((isIn) =>
    meanOf(said.filter((_, at) => members?.[at] === isIn).map(figureOf)),
  );
  return { ...ranges, group, others, statistic: [group[0] - others[1], group[1] - others[0]] };
}

function frozenAfter(problem: Problem, { remove = [], relabel = [], to }: Edit): Problem {
  const [labels, weights] = [problem.labels.slice(), problem.weights.slice()];
  for (const row of relabel) labels[row] = to?.[row] ?? 1 - labels[row];
  for (const row of remove) weights[row] = 0;
  return { ...problem, labels, weights };
}

/** A logit's error that is small enough to spare each of thousands of cases a solve of its own. */
const CLOSE_ENOUGH = 1e-4;
/** The record's solver may put a case that is this near a tie on either side of it. */
const NEAR_TIE = 1e-7;

/** The built-in model, trained from zero by the checking solver after an edit. */
export class CheckedModel {
  readonly #solver: CheckingSolver;
  readonly #rebuilt: ReturnType<typeof rebuild> | undefined;

  constructor(
    private readonly model: Model,
    edit: Edit = {},
    isRebuilt = false,
  ) {
    this.#rebuilt = isRebuilt ? rebuild(model, edit) : undefined;
    this.#solver = new CheckingSolver(this.#rebuilt?.problem ?? frozenAfter(model.problem, edit));
  }

  /** The threshold that a second `fit` would tune, if the first was tuned and this model is rebuilt. */
  get retuned(): number | undefined {
    const tune = this.#rebuilt?.tune;
    const logits = tune && this.#solver.train()?.logits;
    return logits && tune(logits.map((logit) => softmax([0, logit])[1]));
  }

  /** Undefined if there is no model, or if it leaves a case open. */
  async says(queries: Queries): Promise<Said[] | undefined> {
    const model = this.model.handle(this.retuned);
    const cases = { ...queries, features: await this.#featuresOf(queries) };
    const labelsOf = (answer: Answer) => possibleLabels(model, { ...answer, error: answer.error + NEAR_TIE });
    const suffices = (answer: Answer) => answer.error < CLOSE_ENOUGH && labelsOf(answer).length < 2;
    const said: Said[] = [];
    for (const row of queries.records.keys()) {
      const answer = this.#solver.answer(sliceQueries(cases, row, row + 1).features, undefined, suffices);
      if (!answer || answer.isUndetermined) return undefined;
      said.push({ ...answer, value: predictionFrom(model, answer).value, labels: labelsOf(answer) });
    }
    return said;
  }

  /** The first of two cases' logits less the second's. */
  async contrast(pair: Queries): Promise<Range | undefined> {
    const answer = this.#solver.answer(await this.#featuresOf(pair));
    return answer && !answer.isUndetermined ? around(answer.logits[1], answer.error) : undefined;
  }

  #featuresOf({ records, features }: Queries) {
    return this.#rebuilt?.featuresOf(records, async () => features) ?? features;
  }
}
