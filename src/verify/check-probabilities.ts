import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import { type Findings, quote } from "./findings.js";
import { logistic, PlainMatrix } from "./plain-matrix.js";
import type { Answer } from "./solver.js";

export const TOLERANCE = 1e-6;

/** Another sound solver may place a logit this close to the line on its other side. */
const TOO_CLOSE_TO_CALL = 1e-7;

function logOdds(probability: number): number {
  const clamped = Math.min(1, Math.max(0, probability));
  return Math.log(clamped / (1 - clamped));
}

/** How far the logit is past the threshold and the margin, going away from the record's first decision. */
function distancePast(model: Model, record: FlipRecord, logit: number): number {
  const toward = record.before.label === model.classes[1] ? -1 : 1;
  return toward * (logit - logOdds(model.threshold + toward * record.settings.margin));
}

export function flips(model: Model, record: FlipRecord, answer: Answer): boolean {
  return distancePast(model, record, answer.logit) > answer.error;
}

export function predictionFrom(
  { classes, threshold }: Model,
  probability: number,
): Prediction & { probability: number } {
  return { label: classes[probability > threshold ? 1 : 0], probability };
}

/** A prediction has the figures that its model gives, and no others. */
export function checkFigureFields(
  field: string,
  claimed: Prediction,
  given: readonly string[],
  findings: Findings,
): void {
  for (const name of ["probability", "score", "probabilities", "scores"] as const) {
    const wanted = given.includes(name);
    const message = wanted ? "the record leaves it out" : "this model gives none";
    findings.require(wanted === (claimed[name] !== undefined), `${field}.${name}`, message);
  }
}

export function checkPrediction(
  model: Model,
  field: string,
  claimed: Prediction,
  answer: Answer,
  findings: Findings,
  source = "retraining gives",
): void {
  checkFigureFields(field, claimed, ["probability"], findings);
  if (claimed.probability === undefined) return;
  const message = `the record has ${claimed.probability}, but ${source} ${answer.probability}`;
  findings.require(Math.abs(claimed.probability - answer.probability) <= TOLERANCE, `${field}.probability`, message);
  // On the threshold itself rounding decides, so there the label need only agree with the record's own probability.
  const onThreshold = Math.abs(answer.logit - logOdds(model.threshold)) <= answer.error;
  const { label } = predictionFrom(model, onThreshold ? claimed.probability : answer.probability);
  findings.equal(`${field}.label`, claimed.label, label, source);
}

export function checkOutcome(model: Model, record: FlipRecord, after: Answer, findings: Findings): void {
  const { status, settings } = record;
  const gives = `retraining gives ${after.probability}`;
  if (status === "flipped" && !flips(model, record, after)) {
    const tie = Math.abs(distancePast(model, record, after.logit)) <= after.error;
    const line = `the threshold of ${model.threshold}${settings.margin > 0 ? ` by the margin of ${settings.margin}` : ""}`;
    const message = `the record has "flipped", but ${gives}, which does not pass ${line}`;
    findings.require(false, "status", tie ? `${message} (a tie is not a flip)` : message);
  }
  if (status === "unconfirmed" || status === "unchanged") {
    const holds = distancePast(model, record, after.logit) <= after.error + TOO_CLOSE_TO_CALL;
    findings.require(holds, "status", `the record has ${quote(status)}, but ${gives}, which is a flip`);
  }
}

export function checkDeployed(model: Model, record: FlipRecord, query: Matrix, findings: Findings): void {
  const { deployed, before } = record;
  const coefficients = model.arrays.deployed_coefficients;
  if (!deployed) {
    findings.require(!coefficients, "deployed", "the deployed model's answer is left out");
    return;
  }
  if (!coefficients) {
    findings.require(false, "deployed", "the model was not imported from a deployed one");
    return;
  }
  const logit = new PlainMatrix(query).dot(0, coefficients);
  const answer = { logit, probability: logistic(logit), error: 1e-11 };
  checkPrediction(model, "deployed", deployed, answer, findings, "the deployed model gives");
  findings.equal("deployed.agrees", deployed.agrees, deployed.label === before.label, "its labels give");
}
