import { commonTraits, rowsByLabel } from "../cause/common.js";
import { doubtsOfRows } from "../cause/doubt.js";
import { rowsOf } from "../goal/spec.js";
import { type GoalResult, type JudgedResult, outcomeOf, outcomeUnder, positiveOf } from "../judge/judge.js";
import { estimatorOf } from "../model/attached.js";
import type { Model } from "../model/model.js";
import type { Queries } from "../model/queries.js";
import type { Action, FlipRecord, Prediction, RecordQuery, RowChange, Settings } from "../record/record.js";
import { type Edit, newLabel } from "../solver/problem.js";
import { figureOf, type Outcome } from "../task/outcome.js";
import { groupsOf } from "./groups.js";
import type { SearchPlan } from "./plan.js";

type RecordHead = Pick<
  FlipRecord,
  "format" | "model" | "query" | "before" | "warnings" | "deployed" | "resampled" | "estimator"
>;

/** `positive` is the class whose figure it gives. */
export function predictionOf({ classes }: Model, outcome: Outcome, positive = 1): Prediction {
  const { label, scores, probabilities, threshold, value } = outcome;
  if (value !== undefined) return { label: classes[label], value };
  const [one, all] = probabilities ? ["probability", "probabilities"] : ["score", "scores"];
  const byLabel =
    classes.length > 2 && Object.fromEntries(classes.map((name, at) => [name, (probabilities ?? scores)[at]]));
  return {
    label: classes[label],
    [one]: figureOf(outcome, positive),
    ...(byLabel && { [all]: byLabel }),
    ...(threshold !== undefined && { threshold }),
  };
}

/** A record's settings. Of more than two classes, the positive one is the one first predicted. */
export function settingsFor(model: Model, settings: Settings, before: Prediction): Settings {
  return { ...structuredClone(settings), ...(model.classes.length > 2 && { positive: before.label }) };
}

/** What a record says of its query before any row is changed. */
export function recordHead(model: Model, queries: Queries, index: number): RecordHead {
  const deployed = model.arrays.deployed_coefficients;
  const first = outcomeOf(model, queries, index);
  const before = predictionOf(model, first, positiveOf(model, first));
  const production =
    deployed && predictionOf(model, outcomeUnder(model, deployed, queries.features, index), positiveOf(model, first));
  const warnings = [...queries.warnings[index]];
  if (production && production.label !== before.label) {
    warnings.push(
      `The deployed model decides this query ${model.classes.length > 2 ? "otherwise" : "the other way"}, so the set does not contest its decision.`,
    );
  }
  return {
    format: model.summary.settings.regression ? 2 : 1,
    model: model.hash,
    query: queries.records[index],
    before,
    ...(warnings.length > 0 && { warnings }),
    ...(queries.resampled && { resampled: queries.resampled[index] }),
    ...(production && { deployed: { ...production, agrees: production.label === before.label } }),
    ...estimatorOf(model),
  };
}

/** Any set holds at least `units` groups, and so at least the rows of that many of the smallest. */
function fewestRows({ groups, spec }: SearchPlan, units: number): number {
  if (!groups) return units;
  const sizes = groups.starts.subarray(1).map((end, group) => end - groups.starts[group]);
  const smallest = sizes
    .filter((_, group) => spec.allowed[group])
    .sort()
    .subarray(0, units);
  return Math.max(
    units,
    smallest.reduce((sum, size) => sum + size, 0),
  );
}

/** What any search's record says of its set. */
export function setOf(model: Model, plan: SearchPlan, result: GoalResult, hasSet: boolean) {
  const { units, iterations, retrainings, controls, reason, proofLimit } = result;
  const rows = rowsOf(plan.groups, units);
  const relabelling = (row: number): RowChange => ({
    row,
    action: "relabel",
    to: model.classes[newLabel(model.problem, result, row)],
    reason: null,
  });
  return {
    k: hasSet ? rows.length : null,
    lowerBound: fewestRows(plan, result.lowerBound),
    ...(proofLimit !== undefined && { proofLimit }),
    rows,
    ids: rows.map((row) => model.idOf(row)),
    ...(plan.doubts && { doubts: doubtsOfRows(plan.doubts, rows) }),
    iterations,
    ...(reason !== undefined && { reason }),
    ...(retrainings !== undefined && { retrainings }),
    ...(controls && { controls }),
    ...(plan.redact && { redacted: true as const }),
    ...groupsOf(plan, units, result.lowerBound),
    ...(plan.spec.action === "relabel" && { changes: rows.map(relabelling) }),
  };
}

export function recordOf(model: Model, head: RecordHead, plan: SearchPlan, result: JudgedResult): FlipRecord {
  const { format, model: hash, query, before, ...notes } = head;
  const { status, after, warnings } = result;
  const settings = settingsFor(model, plan.settings, before);
  return {
    format,
    model: hash,
    query,
    method: plan.spec.method,
    action: plan.spec.action,
    settings,
    status,
    before,
    after: after ? predictionOf(model, after, model.classes.indexOf(settings.positive)) : null,
    ...setOf(model, plan, result, after !== undefined),
    ...notes,
    ...(warnings && { warnings: [...(notes.warnings ?? []), ...warnings] }),
  };
}

/** What a record says of its rows as a whole. They are compared with all training rows, whichever the search allowed. */
export function commonOf(
  model: Model,
  { groups, redact }: SearchPlan,
  rows: readonly number[],
  cases: readonly RecordQuery[],
): Pick<FlipRecord, "common" | "rowsByLabel" | "redacted"> {
  if (redact) return { redacted: true };
  if (rows.length === 0) return {};
  const counts = rowsByLabel(model, rows);
  const common = commonTraits(model, rows, cases, groups?.column);
  return { common, ...(Object.keys(counts).length > 1 && { rowsByLabel: counts }) };
}

/** What a record does to each of its rows. */
export function actionsOf(record: Pick<FlipRecord, "action" | "changes">): (row: number) => Action {
  const changes = new Map(record.changes?.map(({ row, action }) => [row, action]));
  return (row) => changes.get(row) ?? (record.action === "relabel" ? "relabel" : "remove");
}

/** The edit that a record describes. */
export function editOfRecord(model: Model, record: Pick<FlipRecord, "rows" | "action" | "changes">) {
  const actionOf = actionsOf(record);
  return {
    remove: record.rows.filter((row) => actionOf(row) === "remove"),
    relabel: record.rows.filter((row) => actionOf(row) === "relabel"),
    to: newLabelsOf(model, record.changes),
  } satisfies Edit;
}

/** The class that each relabelled row is given, which must be said only where there are more than two. */
export function newLabelsOf({ classes }: Model, changes: readonly RowChange[] = []): Edit["to"] {
  if (classes.length <= 2) return undefined;
  return Object.fromEntries(changes.flatMap(({ row, to }) => (to === null ? [] : [[row, classes.indexOf(to)]])));
}
