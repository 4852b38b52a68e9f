import { ConvergenceError } from "../base/errors.js";
import { badOption, CHECKED_LATER, checkOptions, type Rules, SIGNAL, SWITCH } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import * as z from "../base/zod.js";
import type { MatrixInput } from "../features/ready-made.js";
import { judgedMargin, type Outcomes } from "../goal/goal.js";
import { PredictionGoal } from "../goal/prediction.js";
import { JUDGE_RULES, type JudgeOptions, judged, judgeOf } from "../judge/choose.js";
import { Controller } from "../judge/controls.js";
import { outcomeOf, positiveOf } from "../judge/judge.js";
import type { Trainer } from "../judge/trainer.js";
import type { Model, RegressionModel } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import { type ChangeOptions, changesOf } from "../query/changes.js";
import { rowEvidence, rowsForEvidence } from "../query/evidence.js";
import { checkTestMatrix, EXPLAIN_RULES, IDS, type Query, SEARCH_RULES } from "../query/options.js";
import { otherDecisions } from "../query/others.js";
import { DEFAULT_RERUNS, ruleOf, settingsOf } from "../query/plan.js";
import { prepareQueries, prepareQuery } from "../query/queries.js";
import { actionsOf, editOfRecord, predictionOf, recordHead, settingsFor } from "../query/records.js";
import { withThreshold } from "../query/threshold.js";
import { holdsIn } from "../record/controls.js";
import type { WhatIfRecord, WithProbabilities, WithValues } from "../record/record.js";
import type { Table } from "../table/table.js";

const UNPROVED = "This looks like a flip, but float64 cannot prove it. Scale the features to similar sizes.";
/** In logits. Any further past the line, "unchanged" would more likely be false than true. */
const NEAR_TIE = 1e-3;

export interface WhatIfOptions extends ChangeOptions, JudgeOptions {
  /** The changes count as a flip only if this label then wins. */
  target?: string | number | boolean;
  /** For a regression: the value that the prediction must pass, in place of the pass mark. */
  to?: number;
  /** The changes count as a flip only if they carry the probability or value this far past the threshold. */
  margin?: number;
  /** Under a noisy trainer: the reruns that a flip must hold in nine tenths of. Default 10. */
  controls?: number;
  /** Other cases: those whose decision changes are listed in `others`. */
  test?: Table;
  /** Ready-made features, row for row with `test`. */
  testMatrix?: MatrixInput;
  /** Ready-made features for a query given as a row: a matrix of one row. */
  matrix?: MatrixInput;
  /** Add `evidence` for every changed row, or for this many of the first. */
  evidence?: boolean | number;
  /** Leave the content of training rows and other cases, and the reasons, out of the record. */
  redact?: boolean;
  signal?: AbortSignal;
}

const RULES: Rules<WhatIfOptions> = {
  remove: IDS,
  relabel: IDS,
  reasons: z.custom(isRow).describe("a plain object of texts, by row id"),
  protect: IDS,
  target: SEARCH_RULES.target,
  to: SEARCH_RULES.to,
  margin: SEARCH_RULES.margin,
  controls: SEARCH_RULES.controls,
  test: CHECKED_LATER,
  testMatrix: CHECKED_LATER,
  matrix: CHECKED_LATER,
  evidence: EXPLAIN_RULES.evidence,
  redact: SWITCH,
  ...JUDGE_RULES,
  signal: SIGNAL,
};

/** Retrains with the caller's own removals and relabels, and says what becomes of the prediction. */
export function whatIf(
  model: RegressionModel,
  query: Query,
  options?: WhatIfOptions,
): Promise<WithValues<WhatIfRecord>>;
export function whatIf(
  model: Model,
  query: Query,
  options: WhatIfOptions & { to: number },
): Promise<WithValues<WhatIfRecord>>;
export function whatIf(
  model: Model,
  query: Query,
  options: WhatIfOptions & { trainer: Trainer },
): Promise<WhatIfRecord>;
export function whatIf(model: Model, query: Query, options?: WhatIfOptions): Promise<WithProbabilities<WhatIfRecord>>;
export async function whatIf(given: Model, query: Query, options: WhatIfOptions = {}): Promise<WhatIfRecord> {
  checkOptions("whatIf", options, RULES);
  checkTestMatrix(options);
  const model = withThreshold(judged(given, options), options);
  changesOf(model, options);
  const { test, testMatrix, matrix, signal } = options;
  const queries = await prepareQuery(model, query, { matrix, signal });
  const testQueries =
    test && (await prepareQueries(model, test, { matrix: testMatrix, matrixOption: "testMatrix", signal }));
  return whatIfPrepared(model, queries, { ...options, testQueries });
}

export async function whatIfPrepared(
  model: Model,
  queries: Queries,
  options: Omit<WhatIfOptions, "test" | "testMatrix" | "matrix"> & { testQueries?: Queries; background?: boolean } = {},
): Promise<WhatIfRecord> {
  const { signal, background, redact, evidence, testQueries } = options;
  const { ids } = model;
  signal?.throwIfAborted();
  const head = recordHead(model, queries, 0);
  const settings = settingsFor(
    model,
    settingsOf(model, { target: options.target, margin: options.margin, protect: options.protect }),
    head.before,
  );
  const changes = changesOf(model, options);
  const rows = changes.map(({ row }) => row);
  const edit = editOfRecord(model, { rows, action: "mixed", changes });
  const { remove, relabel } = edit;
  const [judge, rule] = [judgeOf(model), ruleOf(model, settings)];
  const onUnfit = (reason: string): never => {
    // The trainer's own words may quote training rows.
    throw badOption(`The trainer has no model after these changes, so they are no flip.${redact ? "" : ` ${reason}`}`);
  };
  const trial = { edit, queries: testQueries ? [queries, testQueries] : [queries], rule, onUnfit };
  const [outcomes] = await judge.retrain([trial], { signal, background });
  if (!outcomes) {
    if (model.summary.settings.regression) throw badOption("These changes leave no row to learn from. Keep some.");
    const fault = model.classes.length > 2 ? "a class with no row" : "only one class, and a model needs both";
    throw badOption(`These changes leave ${fault}. Keep a row of each.`);
  }

  const first = outcomeOf(model, queries, 0);
  const positive = positiveOf(model, first);
  const after = predictionOf(model, outcomes[0], positive);
  const goal = new PredictionGoal(rule, first.label);
  const holds = (model: Outcomes): boolean => judgedMargin(goal, model) < 0;
  const flipped = holds(outcomes);
  const apparent = judgedMargin(goal, [{ ...outcomes[0], unproved: false }]);
  if (!flipped && apparent < -NEAR_TIE) throw new ConvergenceError(UNPROVED);
  const record: WhatIfRecord = {
    ...head,
    method: "whatif",
    action: relabel.length === 0 ? "remove" : remove.length === 0 ? "relabel" : "mixed",
    settings,
    status: flipped ? "flipped" : "unchanged",
    after,
    k: rows.length,
    lowerBound: 1,
    rows,
    ids: rows.map((row) => ids[row]),
    iterations: 0,
    changes,
    ...(redact && { redacted: true }),
  };
  if (after.label !== head.before.label && after.label !== (settings.target ?? after.label)) {
    record.reason = `The decision changes, but not to the target, ${shown(settings.target)}.`;
  } else if (!flipped && apparent < 0) {
    record.reason = UNPROVED;
  } else if (!flipped && after.label !== head.before.label) {
    const figure = after.value === undefined ? "probability" : "prediction";
    const [passes, ties] =
      after.score !== undefined || after.probabilities
        ? ["Another label leads", "Two labels are level"]
        : [`The ${figure} crosses the threshold`, `The ${figure} lands on the threshold`];
    const isRetuned = settings.rebuildFeatures && model.manifest.summary.tunedThreshold;
    record.reason = isRetuned
      ? `${passes}, but not clearly both that one and the one that a second fit would tune.`
      : settings.margin > 0
        ? `${passes}, but by less than the margin of ${settings.margin}.`
        : `${ties}, and a tie is not a flip.`;
  }
  if (flipped && judge.training?.noisy) {
    const { controls = DEFAULT_RERUNS } = options;
    const controller = new Controller(judge, model.problem, { controls, signal });
    settings.controls = controls;
    record.controls = await controller.ofUnchecked(
      { cases: queries, edit, holds },
      ([{ label }]) => label !== first.label,
    );
    if (!holdsIn(record.controls, controls)) record.status = "unstable";
  }
  if (evidence) {
    const action = actionsOf(record);
    record.evidence = await rowEvidence(model, queries, rowsForEvidence(rows, evidence), {
      action,
      changes,
      redact,
      signal,
      background,
    });
  }
  if (testQueries) record.others = otherDecisions(model, testQueries, outcomes.slice(1), positive, redact);
  return record;
}
