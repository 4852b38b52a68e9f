import type { CoreParts } from "../api/parts.js";
import type { FlipRecord, Prediction } from "../flip/record.js";
import type { Matrix } from "../linalg/matrix.js";
import { Design, logistic } from "./design.js";
import { type Findings, quote } from "./findings.js";
import type { Answer } from "./solver.js";

export const TOLERANCE = 1e-6;

/** Another sound solver may place a logit this close to the line on its other side. */
const TOO_CLOSE_TO_CALL = 1e-7;

function logOdds(probability: number): number {
  const clamped = Math.min(1, Math.max(0, probability));
  return Math.log(clamped / (1 - clamped));
}

/** How far the logit is past the threshold and the margin, going away from the record's first decision. */
function distancePast(parts: CoreParts, record: FlipRecord, logit: number): number {
  const toward = record.before.label === parts.classes[1] ? -1 : 1;
  return toward * (logit - logOdds(parts.threshold + toward * record.settings.margin));
}

export function flips(parts: CoreParts, record: FlipRecord, answer: Answer): boolean {
  return distancePast(parts, record, answer.logit) > answer.error;
}

export function predictionFrom({ classes, threshold }: CoreParts, probability: number): Prediction {
  return { label: classes[probability > threshold ? 1 : 0], probability };
}

export function checkPrediction(
  parts: CoreParts,
  field: string,
  claimed: Prediction,
  answer: Answer,
  findings: Findings,
  source = "retraining gives",
): void {
  const message = `the record has ${claimed.probability}, but ${source} ${answer.probability}`;
  findings.require(Math.abs(claimed.probability - answer.probability) <= TOLERANCE, `${field}.probability`, message);
  // On the threshold itself rounding decides, so there the label need only agree with the record's own probability.
  const onThreshold = Math.abs(answer.logit - logOdds(parts.threshold)) <= answer.error;
  const { label } = predictionFrom(parts, onThreshold ? claimed.probability : answer.probability);
  findings.equal(`${field}.label`, claimed.label, label, source);
}

export function checkOutcome(parts: CoreParts, record: FlipRecord, after: Answer, findings: Findings): void {
  const { status, settings } = record;
  const gives = `retraining gives ${after.probability}`;
  if (status === "flipped" && !flips(parts, record, after)) {
    const tie = Math.abs(distancePast(parts, record, after.logit)) <= after.error;
    const line = `the threshold of ${parts.threshold}${settings.margin > 0 ? ` by the margin of ${settings.margin}` : ""}`;
    const message = `the record has "flipped", but ${gives}, which does not pass ${line}`;
    findings.require(false, "status", tie ? `${message} (a tie is not a flip)` : message);
  }
  if (status === "unconfirmed" || status === "unchanged") {
    const holds = distancePast(parts, record, after.logit) <= after.error + TOO_CLOSE_TO_CALL;
    findings.require(holds, "status", `the record has ${quote(status)}, but ${gives}, which is a flip`);
  }
}

export function checkDeployed(parts: CoreParts, record: FlipRecord, query: Matrix, findings: Findings): void {
  const { deployed, before } = record;
  if (!deployed) {
    findings.require(!parts.deployed, "deployed", "the deployed model's answer is left out");
    return;
  }
  if (!parts.deployed) {
    findings.require(false, "deployed", "the model was not imported from a deployed one");
    return;
  }
  const logit = new Design(query).dot(0, parts.deployed.coefficients);
  const answer = { logit, probability: logistic(logit), error: 1e-11 };
  checkPrediction(parts, "deployed", deployed, answer, findings, "the deployed model gives");
  findings.equal("deployed.agrees", deployed.agrees, deployed.label === before.label, "its labels give");
}
