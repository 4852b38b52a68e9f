import { badOption, CHECKED_LATER, checkOptions, option, SWITCH } from "../base/options.js";
import * as z from "../base/zod.js";
import type { MatrixInput } from "../features/ready-made.js";
import type { Outcomes } from "../goal/goal.js";
import { JUDGE_RULES, judged, judgeOf } from "../judge/choose.js";
import { type FindOptions, outcomeOf, unlessStopped } from "../judge/judge.js";
import { estimatorOf } from "../model/attached.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { coefficientOf } from "../query/coefficient.js";
import { checkOnMatrix, checkTestMatrix, SEARCH_RULES, type SearchOptions } from "../query/options.js";
import { planSearch, type SearchPlan } from "../query/plan.js";
import { withPreference } from "../query/prefer.js";
import { readQueries } from "../query/queries.js";
import { commonOf, editOfRecord, setOf } from "../query/records.js";
import {
  type Asked,
  checkSample,
  figuresOf,
  type GivenRows,
  gapLabel,
  givenRows,
  groupNamed,
  measured,
  measureOf,
  type Sample,
  sampleOf,
} from "../query/statistic.js";
import type { ShiftRecord, Statistic } from "../record/shift.js";
import type { Table } from "../table/table.js";
import { labelOf } from "../task/outcome.js";
import { amount } from "../telling/figures.js";

const SHARED = [
  ...(["action", "prefer", "protect", "only", "groupBy", "target", "maxK", "timeLimit", "prove", "redact"] as const),
  ...(["retrainings", "controls", "onRetraining", "onProving", "signal"] as const),
];

/** Give one of `gap`, `loss` and `coefficient`. `target` is the label whose share a gap is in. */
export interface ShiftOptions extends Pick<SearchOptions, (typeof SHARED)[number] | keyof typeof JUDGE_RULES> {
  /** "COLUMN=VALUE": the share of such rows of `on` that get the positive label, less that share of its other rows. */
  gap?: string;
  /** The mean log loss on the labels of `on`, or a regression's mean squared error. */
  loss?: boolean;
  /** A number column, for its coefficient in the built-in model. */
  coefficient?: string;
  /** The value that the statistic must pass. Default 0, but a loss needs one. */
  to?: number;
  /** The rows that a gap or a loss is measured on. */
  on?: Table;
  /** Ready-made features, row for row with `on`. */
  matrix?: MatrixInput;
  /** Rows that the search does not see, on which the statistic and the accuracy are measured before and after. */
  test?: Table;
  /** Ready-made features, row for row with `test`. */
  testMatrix?: MatrixInput;
}

export const SHIFT_RULES = {
  ...Object.fromEntries(SHARED.map((name) => [name, SEARCH_RULES[name]])),
  ...JUDGE_RULES,
  gap: z.string().describe('a text such as "sex=Male"'),
  loss: SWITCH,
  coefficient: z.string().describe("a column's name"),
  to: z.number().describe("a number"),
  ...{ on: CHECKED_LATER, matrix: CHECKED_LATER, test: CHECKED_LATER, testMatrix: CHECKED_LATER },
};

const DEFAULT_CONTROLS = 5;

/** The options without the rows, which each edge reads in its own way. */
export type ShiftQuestion = Omit<ShiftOptions, "gap" | "on" | "matrix" | "test" | "testMatrix"> & {
  gap?: string | Pick<Asked, "column" | "value">;
};

/** Finds few training rows whose change carries a statistic of the whole model past a line, and confirms it by retraining. */
export async function shift(given: Model, options: ShiftOptions): Promise<ShiftRecord> {
  checkOptions("shift", options, SHIFT_RULES);
  checkTestMatrix(options);
  checkOnMatrix(options.on, options.matrix, "matrix");
  const model = judged(given, options);
  planShift(model, options, options.on !== undefined);
  const { signal } = options;
  const read = async (name: "on" | "test", matrixOption: "matrix" | "testMatrix") => {
    const [table, matrix] = [options[name], options[matrixOption]];
    return table && givenRows(table, await readQueries(model, table, { matrix, matrixOption, signal }), name);
  };
  const samples = samplesOf(options, await read("on", "matrix"), await read("test", "testMatrix"));
  return shiftSamples(model, { ...options, ...samples, stop: judgeOf(model).costly ? signal : undefined });
}

/** Each table as a sample, with a gap's group. */
export function samplesOf({ gap }: Pick<ShiftQuestion, "gap">, on?: GivenRows, test?: GivenRows) {
  const group = typeof gap === "string" ? on?.table && groupNamed(gap, on.table) : gap;
  return { gap: group, on: on && sampleOf(on, group), test: test && sampleOf(test, group) };
}

/** Refuses whatever cannot work, before any training. */
export function planShift(model: Model, question: ShiftQuestion, hasRows: boolean): SearchPlan & { asked: Asked } {
  const { gap, loss, coefficient, to, target, ...search } = question;
  const kinds = (["gap", "loss", "coefficient"] as const).filter((name) => (question[name] ?? false) !== false);
  const [kind] = kinds;
  if (kinds.length !== 1) {
    const ways = `${option("gap", "COLUMN=VALUE")}, ${option("loss", "true")} and ${option("coefficient", "COLUMN")}`;
    throw badOption(
      `${kind ? "Ask about one statistic at a time" : "Which statistic is to move"}: give one of ${ways}.`,
    );
  }
  if (hasRows === (kind === "coefficient")) {
    throw badOption(
      hasRows
        ? `A coefficient is measured on no rows. Leave out ${option("on")}, or give those rows as ${option("test")}.`
        : `A ${kind} is measured on rows that the model was not trained on. Give them with ${option("on", "FILE")}.`,
    );
  }
  if (target !== undefined && kind !== "gap")
    throw badOption(`${option("target")} names the label of a gap. Leave it out for a ${kind}.`);
  if (search.prove && kind !== "coefficient")
    throw badOption(`${option("prove")} has lower bounds for a coefficient, but none for a ${kind}. Leave it out.`);
  if (loss && model.summary.trainer?.gives === "scores")
    throw badOption("The log loss needs probabilities, and this model's trainer gives only scores.");
  if (coefficient !== undefined) coefficientOf(model, coefficient);
  const label = kind === "gap" ? gapLabel(model, target) : undefined;
  if (loss && to !== undefined && to <= 0) throw badOption(`${option("to")} is ${to}, but no loss is under 0.`);
  if (label !== undefined && Math.abs(to ?? 0) >= 1)
    throw badOption(`${option("to")} is ${to}, but a gap in shares lies between -1 and 1. For 5 points, give 0.05.`);
  const asked: Asked = {
    kind,
    ...(typeof gap === "object" && gap),
    ...(label !== undefined && { label }),
    ...(loss && { loss: model.problem.units ? "squared" : "log" }),
    ...(coefficient !== undefined && { column: coefficient }),
  };
  return { ...planSearch(model, search, DEFAULT_CONTROLS), asked };
}

/** A loss must fall and a gap must narrow. A coefficient may go either way. */
function directionOf({ kind }: Asked, before: number, to: number | undefined): number {
  const now = `The ${kind} is ${amount(before)}`;
  if (kind === "loss" && to === undefined)
    throw badOption(`${now}. Say what it must come under, with ${option("to", "X")}.`);
  const line = to ?? 0;
  const toward = kind === "coefficient" ? Math.sign(line - before) : -Math.sign(before);
  // A line as far out on the other side of 0 would make the gap wider.
  const isWithin = kind === "gap" && Math.abs(before) <= Math.abs(line);
  if (toward * (line - before) > 0 && !isWithin) return toward;
  const where = before === line ? "on" : isWithin ? "within" : "past";
  const wayOn = kind === "coefficient" ? "another value" : `a value between 0 and ${amount(before)}`;
  throw badOption(
    before === 0 && kind === "gap"
      ? "The gap is 0 already, so there is nothing to close."
      : `${now}, which is ${where} the line of ${line} already. Give ${option("to")} ${wayOn}.`,
  );
}

/** A share or an accuracy must be that of a second `fit`, which decides by the threshold that it tunes. */
const asRetuned = (outcomes: Outcomes): Outcomes =>
  outcomes.map((outcome) =>
    outcome.retuned === undefined ? outcome : { ...outcome, label: labelOf(outcome, outcome.retuned) },
  );

type Hooks = Pick<FindOptions, "background" | "stop" | "onFailure">;

/** For rows that no judge has seen yet, since bad ones must be refused before a trainer is run. */
export async function shiftSamples(
  model: Model,
  options: ShiftQuestion & Hooks & { on?: Sample; test?: Sample },
): Promise<ShiftRecord> {
  const { on, test, stop, signal = stop, background } = options;
  const { asked } = planShift(model, options, on !== undefined);
  const warnings = [on, test].flatMap((sample) => (sample ? checkSample(model, asked, sample) : []));
  const judge = judgeOf(model);
  const firstOf = (queries: Queries): Outcomes => queries.records.map((_, at) => outcomeOf(model, queries, at));
  const measure = on ? measureOf(model, asked, on) : coefficientOf(model, asked.column as string);
  const cases = await judge.prepare(measure.cases, { signal });
  const before = firstOf(cases);
  const [start, to] = [measure.valueOf(before), options.to ?? 0];
  const goal = measure.goalFor(to, directionOf(asked, start, options.to));
  // Only now is it certain whether a trainer is noisy.
  const plan = await withPreference(model, planShift(model, options, on !== undefined), { ...options, signal });
  const result = await judge.findSet(goal, cases, plan.spec, {
    ...options,
    ...plan.settings,
    randomSets: true,
    onRetraining: (progress) => options.onRetraining?.({ ...progress, query: "shift" }),
  });
  const set = setOf(model, plan, result, result.outcomes !== undefined);
  const edit = editOfRecord(model, { ...set, action: plan.spec.action });
  // The search solves only as closely as its proof needs, which can leave a case near a tie on the wrong side.
  const [exact] = on && set.k && !judge.costly ? await judge.retrain([{ edit, queries: [cases] }], { signal }) : [];
  const compared = { before, after: exact ? asRetuned(exact) : result.outcomes };
  let retuned = exact?.[0].retuned;

  const tested = await unlessStopped(options, async (): Promise<Statistic["test"]> => {
    if (!test) return undefined;
    const queries = await judge.prepare(test.queries, { signal });
    const [after] = set.k ? await judge.retrain([{ edit, queries: [queries] }], { signal, background }) : [];
    if (after === null) warnings.push(`After the change, the trainer could not predict the rows of ${test.name}.`);
    const both = { before: firstOf(queries), after: after ? asRetuned(after) : undefined };
    retuned ??= after?.[0].retuned;
    const own = on && figuresOf(both, measureOf(model, asked, test).valueOf);
    return { ...own, ...(await measured(model, asked, test, both, true)) };
  });
  if (test && !tested) warnings.push(`The work was stopped before the rows of ${test.name} were measured.`);
  if (on) warnings.push(...sampleWarnings(on, cases, test));
  if (asked.kind === "gap" && start * to < 0)
    warnings.push(`The gap is ${amount(start)}, so a line of ${to} asks to reverse it.`);
  warnings.push(...(result.warnings ?? []));

  const { positive, threshold, margin, ...settings } = plan.settings;
  return {
    format: 2,
    model: model.hash,
    ...estimatorOf(model),
    method: "shift",
    action: plan.spec.action,
    settings,
    status: result.status as ShiftRecord["status"],
    statistic: {
      ...asked,
      to,
      ...figuresOf(compared, measure.valueOf),
      ...(retuned !== undefined && { threshold: { before: model.threshold, after: retuned } }),
      ...(on && { on: await measured(model, asked, on, compared, false) }),
      ...(tested && { test: tested }),
    },
    ...set,
    ...commonOf(model, plan, set.rows, []),
    ...(warnings.length > 0 && { warnings }),
  };
}

/** From this share of one sample's rows being in the other, they are hardly two samples. */
const OVERLAPPING = 0.9;

function sampleWarnings(on: Sample, { warnings }: Queries, test?: Sample): string[] {
  // A row's own warning quotes it, but one that every row has is about the model or the file.
  const general = warnings[0].filter((warning) => warnings.every((own) => own.includes(warning)));
  if (!test) return general;
  const contents = [on, test].map(({ queries }) => queries.records.map(({ id, label, ...row }) => JSON.stringify(row)));
  const [fewer, more] = contents.sort((a, b) => a.length - b.length);
  const known = new Set(more);
  if (fewer.filter((row) => known.has(row)).length < OVERLAPPING * fewer.length) return general;
  return [
    ...general,
    `The rows of ${on.name} and ${test.name} look the same. Rows that the search has seen are no test of it.`,
  ];
}
