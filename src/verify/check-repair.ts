// A repair is one set and several cases, so it is checked as that many what-ifs that share their rows.

import type { Model } from "../model/model.js";
import type { FlipRecord, Prediction, RepairCase, RepairRecord } from "../record/record.js";
import { isRight, repairStatus } from "../record/repair.js";
import { checkRerunCounts, hasReruns } from "./check-reruns.js";
import { checkTraits } from "./check-traits.js";
import { canonical, Findings, quote } from "./findings.js";

/** The figures themselves are checked no more closely than this. */
const TOLERANCE = 1e-5;

/** A case as a record of its own. It claims a flip where the repair changes its label to the right one. */
export function recordOfCase(repair: RepairRecord, { query, status, before, after }: RepairCase): FlipRecord {
  const { cases, common, fewest, others, controls, ...shared } = repair;
  const isFlip = status === "corrected" && before.label !== query.label;
  const settings = { positive: before.label, ...repair.settings, ...(isFlip && { target: query.label }) };
  return {
    ...shared,
    ...{ query, before, after, settings, lowerBound: 1, iterations: 0 },
    method: "whatif",
    status: isFlip ? "flipped" : "not-found",
  };
}

/** How far a prediction's figure for its own label is past the threshold or the runner-up, and the margin. */
function leadOf({ classes, threshold }: Model, margin: number, prediction: Prediction): number {
  const { label, probability, score = 0, probabilities, scores } = prediction;
  const byLabel = probabilities ?? scores;
  if (byLabel) {
    const rivals = classes.flatMap((other) => (other === label ? [] : byLabel[other]));
    return byLabel[label] - Math.max(...rivals) - margin;
  }
  const line = prediction.threshold ?? (probability === undefined ? 0 : threshold);
  return (label === classes[1] ? 1 : -1) * ((probability ?? score) - line) - margin;
}

/** Whether a case's status is what its own predictions amount to. */
function bearsOutStatus(model: Model, { settings, cases }: RepairRecord, each: RepairCase): boolean {
  const { margin, rebuildFeatures } = settings;
  const { query, status, before, after } = each;
  if (query.label === undefined || status === "unlabelled") return query.label === undefined && status === "unlabelled";
  const has = (prediction: Prediction) =>
    prediction.label === query.label && (margin === 0 || leadOf(model, margin, prediction) > -TOLERANCE);
  const lacks = (prediction: Prediction) =>
    prediction.label !== query.label || leadOf(model, margin, prediction) < TOLERANCE;
  if (isRight(each)) return has(after) && (status === "corrected" ? lacks(before) : has(before));
  // Not the other way round: records of earlier releases call a broken case "wrong".
  if (status === "broken" && before.label !== query.label) return false;
  // A case must also pass the threshold that a second fit tunes, which the record does not give.
  if (status === "wrong" || status === "broken")
    return lacks(after) || Boolean(rebuildFeatures && model.manifest.summary.tunedThreshold);
  return cases.some(
    (twin) =>
      twin.status === status && twin.query.label !== query.label && canonical(twin.before) === canonical(before),
  );
}

/** All that a repair claims beyond its rows and its cases' predictions. */
export function checkRepairStory(model: Model, repair: RepairRecord, findings: Findings): void {
  const { k, rows, cases, settings, fewest, others } = repair;
  findings.equal("k", k, rows.length, "its rows number");
  findings.equal("status", repair.status, repairStatus(repair), "its cases amount to");
  checkRerunCounts(repair, findings);
  if (repair.controls && !hasReruns(repair)) findings.skip("The controls were not run again.");
  findings.require(k <= (settings.maxK ?? k), "settings.maxK", `the set has ${k} rows, which is more`);
  for (const [at, each] of cases.entries()) {
    const own = new Findings(findings, `cases[${at}]`);
    const { label } = each.query;
    own.require(
      label === undefined || model.classes.includes(label),
      "query.label",
      `the model has no ${quote(label)}`,
    );
    const message = `${quote(each.status)} does not follow from the case's label and predictions`;
    own.require(bearsOutStatus(model, repair, each), "status", message);
  }
  const queries = cases.map(({ query }) => query);
  checkTraits(model, repair, queries, findings);
  if (fewest !== undefined) findings.skip("The search for the fewest rows was not run again.");
  if (others) findings.skip("The changes in the test file were not checked.");
}
