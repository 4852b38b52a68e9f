import { type Finding, rowsOf } from "../goal/question.js";
import { outcomeOf } from "../judge/decisions.js";
import type { Outcome } from "../judge/judge.js";
import { outcomeAt } from "../judge/solver.js";
import type { Model, Queries } from "../model/model.js";
import type { Action, FlipRecord, Prediction } from "../record/record.js";
import { type Edit, rowLogit } from "../solver/problem.js";
import type { Inquiry } from "./inquiry.js";

type RecordHead = Pick<FlipRecord, "format" | "model" | "query" | "before" | "warnings" | "deployed">;

export function predictionOf(model: Model, { label, probabilities }: Outcome): Prediction {
  return { label: model.classes[label], probability: probabilities[1] };
}

/** What a record says of its query before any row is changed. */
export function recordHead(model: Model, queries: Queries, index: number): RecordHead {
  const deployed = model.arrays.deployed_coefficients;
  const before = predictionOf(model, outcomeOf(model, queries, index));
  const production = deployed && predictionOf(model, outcomeAt(model, rowLogit(queries.features, index, deployed)));
  const warnings = [...queries.warnings[index]];
  if (production && production.label !== before.label) {
    warnings.push("The deployed model decides this query the other way, so the set does not contest its decision.");
  }
  return {
    format: 1,
    model: model.hash,
    query: queries.records[index],
    before,
    ...(warnings.length > 0 && { warnings }),
    ...(production && { deployed: { ...production, agrees: production.label === before.label } }),
  };
}

/** Any set holds at least `units` groups, and so at least the rows of that many of the smallest. */
function fewestRows({ groups, question }: Inquiry, units: number): number {
  if (!groups) return units;
  const sizes = groups.starts.subarray(1).map((end, group) => end - groups.starts[group]);
  const smallest = sizes
    .filter((_, group) => question.allowed[group])
    .sort()
    .subarray(0, units);
  return Math.max(
    units,
    smallest.reduce((sum, size) => sum + size, 0),
  );
}

export function recordOf(model: Model, head: RecordHead, inquiry: Inquiry, finding: Finding): FlipRecord {
  const { ids, classes, problem } = model;
  const { format, model: hash, query, before, ...notes } = head;
  const { question, groups } = inquiry;
  const { status, units, logit, iterations, reason } = finding;
  const rows = rowsOf(groups, units);
  const record: FlipRecord = {
    format,
    model: hash,
    query,
    method: question.method,
    action: question.action,
    settings: structuredClone(inquiry.settings),
    status,
    before,
    after: logit === undefined ? null : predictionOf(model, outcomeAt(model, logit)),
    k: logit === undefined ? null : rows.length,
    lowerBound: fewestRows(inquiry, finding.lowerBound),
    rows,
    ids: rows.map((row) => ids[row]),
    iterations,
    ...(reason !== undefined && { reason }),
    ...notes,
  };
  if (groups) {
    const values = inquiry.redact ? [] : units.map((group) => groups.values[group]);
    record.groups = { column: groups.column, values, count: units.length, lowerBound: finding.lowerBound };
  }
  if (question.action === "relabel") {
    record.changes = rows.map((row) => ({
      row,
      action: "relabel",
      to: classes[1 - problem.labels[row]],
      reason: null,
    }));
  }
  return record;
}

/** What a record does to each of its rows. */
export function actionsOf(record: Pick<FlipRecord, "action" | "changes">): (row: number) => Action {
  const changes = new Map(record.changes?.map(({ row, action }) => [row, action]));
  return (row) => changes.get(row) ?? (record.action === "relabel" ? "relabel" : "remove");
}

export function editOf(rows: readonly number[], actionOf: (row: number) => Action): Edit {
  return {
    remove: rows.filter((row) => actionOf(row) === "remove"),
    relabel: rows.filter((row) => actionOf(row) === "relabel"),
  };
}
