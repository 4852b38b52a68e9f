import { explainPrepared } from "../api/explain.js";
import { isPositive } from "../goal/goal.js";
import type { Model, Queries } from "../model/model.js";
import { rowEvidence } from "../query/evidence.js";
import { sliceQueries } from "../query/queries.js";
import type { FlipRecord } from "../record/record.js";
import { probabilities } from "../solver/problem.js";

/** A set of this size can be read on one screen. */
const READABLE_ROWS = 10;

/**
 * Contests the mistake that a person would appeal against: real mail marked as spam.
 * Of those false alarms, it takes the most confident one whose whole set is short enough to read.
 */
export async function contestMistake(
  model: Model,
  heldOut: Queries,
): Promise<{ accuracy: number; record: FlipRecord }> {
  const { coefficients, threshold, classes } = model;
  const scores = probabilities(model.problem, heldOut.features, coefficients);
  const predicted = (row: number) => classes[isPositive(scores[row], threshold) ? 1 : 0];
  const mistakes = [...scores.keys()].filter((row) => predicted(row) !== heldOut.records[row].label);
  const falseAlarms = mistakes.filter((row) => predicted(row) === classes[1]).sort((a, b) => scores[b] - scores[a]);
  for (const row of falseAlarms) {
    const query = sliceQueries(heldOut, row, row + 1);
    const record = await explainPrepared(model, query);
    if (record.status !== "flipped" || record.rows.length > READABLE_ROWS) continue;
    const evidence = await rowEvidence(model, query, record.rows, { action: "remove" });
    return { accuracy: 1 - mistakes.length / scores.length, record: { ...record, evidence } };
  }
  throw new Error(`No false alarm rests on ${READABLE_ROWS} rows or fewer, so the demo has none to show.`);
}
