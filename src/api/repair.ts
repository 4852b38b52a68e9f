import { badOption, CHECKED_LATER, checkOptions, option } from "../base/options.js";
import { counted } from "../base/wording.js";
import { doubtsOf, doubtsOfRows } from "../cause/doubt.js";
import { type Repaired, Repairer } from "../cause/repair.js";
import type { MatrixInput } from "../features/ready-made.js";
import { marginToLabel } from "../goal/cases.js";
import { JUDGE_RULES, judged, judgeOf } from "../judge/choose.js";
import { type FindOptions, outcomeOf, positiveOf, unlessStopped } from "../judge/judge.js";
import type { Trainer } from "../judge/trainer.js";
import { estimatorOf } from "../model/attached.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { readCases, type Wanted } from "../query/cases.js";
import { groupsOf } from "../query/groups.js";
import { checkTestMatrix, SEARCH_RULES, type SearchOptions } from "../query/options.js";
import { otherDecisions } from "../query/others.js";
import { planSearch, type SearchPlan } from "../query/plan.js";
import { readQueries } from "../query/queries.js";
import { commonOf, predictionOf } from "../query/records.js";
import type { RepairCase, RepairRecord, WithProbabilities } from "../record/record.js";
import { repairStatus, systematicFault } from "../record/repair.js";
import { newLabel } from "../solver/problem.js";
import type { Table } from "../table/table.js";

const SHARED = [
  ...(["action", "prefer", "protect", "only", "groupBy", "margin", "maxK", "timeLimit", "redact"] as const),
  ...(["retrainings", "controls", "onRetraining", "signal"] as const),
];

/** `action` is "relabel" by default, and `prefer` is "doubtful". `timeLimit` is for the whole repair. */
export interface RepairOptions extends Pick<SearchOptions, (typeof SHARED)[number] | keyof typeof JUDGE_RULES> {
  /** Ready-made features, row for row with the cases. */
  matrix?: MatrixInput;
  /** Other cases: those whose decision changes are listed in `others`. */
  test?: Table;
  /** Ready-made features, row for row with `test`. */
  testMatrix?: MatrixInput;
}

const RULES = {
  ...Object.fromEntries(SHARED.map((name) => [name, SEARCH_RULES[name]])),
  ...JUDGE_RULES,
  matrix: CHECKED_LATER,
  test: CHECKED_LATER,
  testMatrix: CHECKED_LATER,
};

const DEFAULT_CONTROLS = 5;

/** Refuses whatever cannot work, before any training. */
export function planRepair(model: Model, options: RepairOptions): SearchPlan {
  if (model.summary.settings.regression)
    throw badOption("repair gives cases their right class, and this model predicts a number. Use explain, or shift.");
  const { action = "relabel", prefer = "doubtful" } = options;
  return planSearch(model, { ...options, action, prefer }, DEFAULT_CONTROLS);
}

/** Finds one set of training rows whose change gives every case its label, and confirms it by retraining. */
export function repair(
  model: Model,
  cases: Table,
  options: RepairOptions & { trainer: Trainer },
): Promise<RepairRecord>;
export function repair(model: Model, cases: Table, options?: RepairOptions): Promise<WithProbabilities<RepairRecord>>;
export async function repair(given: Model, cases: Table, options: RepairOptions = {}): Promise<RepairRecord> {
  checkOptions("repair", options, RULES);
  checkTestMatrix(options);
  const model = judged(given, options);
  planRepair(model, options);
  const { matrix, test, testMatrix, signal } = options;
  const queries = await readQueries(model, cases, { matrix, signal });
  const testQueries =
    test && (await readQueries(model, test, { matrix: testMatrix, matrixOption: "testMatrix", signal }));
  return repairQueries(model, queries, { ...options, testQueries, stop: judgeOf(model).costly ? signal : undefined });
}

/** For queries that no judge has seen yet, since bad cases must be refused before a trainer is run. */
export async function repairQueries(
  model: Model,
  unseen: Queries,
  options: RepairOptions & Pick<FindOptions, "background" | "stop" | "onFailure"> & { testQueries?: Queries } = {},
): Promise<RepairRecord> {
  planRepair(model, options);
  const { wanted, warnings } = readCases(model, unseen);
  const judge = judgeOf(model);
  const { stop, signal = stop, background } = options;
  const queries = await judge.prepare(unseen, { signal });
  // Only now is it certain whether a trainer is noisy.
  const plan = planRepair(model, options);
  const { spec, settings, redact } = plan;
  const labels = wanted.map((each) => (typeof each === "number" ? each : undefined));
  const isNeeded = labels.some(
    (label, at) => label !== undefined && marginToLabel(spec, label, outcomeOf(model, queries, at)) >= 0,
  );

  const doubted =
    isNeeded && settings.prefer === "doubtful" ? await doubtsOf(model, { ...options, signal }) : undefined;
  const repairer = new Repairer(model, queries, labels, spec, { ...options, ...settings });
  const found = await repairer.find(doubted);
  const { rows, edit } = found;
  const others = await unlessStopped(options, async () => {
    const tests = options.testQueries && (await judge.prepare(options.testQueries, { signal }));
    const [fresh] = tests ? await judge.retrain([{ edit, queries: [tests] }], { signal, background }) : [];
    return tests && fresh && otherDecisions(model, tests, fresh, undefined, redact);
  });
  const fewest = doubted && found.isWhole ? await unlessStopped(options, () => repairer.find()) : undefined;
  const controls = await repairer.controls(found);
  if (stop?.aborted) warnings.push("The work was stopped early. This is the best set that had been confirmed by then.");
  const size = { k: rows.length, ...(fewest?.isWhole && { fewest: Math.min(fewest.rows.length, rows.length) }) };
  const doubts = doubted && { doubts: doubtsOfRows(doubted.doubts, rows) };
  const advice = systematicFault({ ...size, ...doubts }, option("prefer", "fewest"));
  if (advice) warnings.push(advice);

  const cases = casesOf(model, queries, wanted, plan, found);
  const { positive, ...named } = settings;
  return {
    format: 1,
    model: model.hash,
    ...estimatorOf(model),
    method: "repair",
    action: spec.action,
    settings: model.classes.length > 2 ? named : settings,
    status: repairStatus({ cases, controls, settings }),
    ...size,
    rows: [...rows],
    ids: rows.map((row) => model.ids[row]),
    changes: rows.map((row) => ({
      row,
      action: spec.action,
      to: spec.action === "remove" ? null : model.classes[newLabel(model.problem, edit, row)],
      reason: null,
    })),
    ...groupsOf(plan, found.units, Math.min(found.units.length, 1)),
    ...doubts,
    ...commonOf(model, plan, rows, queries.records),
    cases,
    ...(others && { others }),
    ...(judge.costly && { retrainings: repairer.retrainings }),
    ...(controls && { controls }),
    ...(!found.isWhole && { reason: whyNotWhole(plan, repairer.retrainings) }),
    ...(warnings.length > 0 && { warnings }),
  };
}

function casesOf(
  model: Model,
  queries: Queries,
  wanted: readonly Wanted[],
  { spec }: SearchPlan,
  { outcomes }: Repaired,
): RepairCase[] {
  return queries.records.map((query, at) => {
    const [first, last, label] = [outcomeOf(model, queries, at), outcomes[at], wanted[at]];
    const [before, after] = [first, last].map((outcome) => predictionOf(model, outcome, positiveOf(model, first)));
    const [was, is] = [first, last].map((each) => typeof label === "number" && marginToLabel(spec, label, each) < 0);
    // Under a margin, a case can have the right label and not yet count as right. Losing that label still breaks it.
    const failure = was || (first.label === label && last.label !== label) ? "broken" : "wrong";
    const status = typeof label === "string" ? label : !is ? failure : was ? "already-right" : "corrected";
    const warnings = queries.warnings[at];
    return { query, status, before, after, ...(warnings.length > 0 && { warnings: [...warnings] }) };
  });
}

function whyNotWhole({ settings: { maxK, timeLimit, retrainings } }: SearchPlan, spent: number): string {
  const limits = [
    maxK !== undefined && ` of up to ${counted(maxK, "row")}`,
    " that corrects every case",
    spent === retrainings && `, in ${counted(spent, "retraining")}`,
    timeLimit !== undefined && `, within ${timeLimit} s`,
  ];
  return `The search found no allowed set${limits.filter(Boolean).join("")}.`;
}
