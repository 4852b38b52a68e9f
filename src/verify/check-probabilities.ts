import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import { type Side, sideOf } from "../record/flip.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import type { LabelUnits } from "../task/task.js";
import { Findings, quote } from "./findings.js";
import { PlainMatrix } from "./plain-matrix.js";
import { type Answer, answerFrom, type Suffices } from "./solver.js";

export const TOLERANCE = 1e-6;

/** For a regression: a share of its labels' scale, and room for the last digits of a value far outside that. */
export const valueTolerance = ({ centre, scale }: LabelUnits, value = centre): number =>
  1e-5 * scale + 1e-9 * Math.abs(value - centre) + Number.EPSILON * Math.abs(centre);

/** A solver that cannot prove a flip reports none, and another may place the same logit this far past the line. */
const TOO_CLOSE_TO_CALL = 1e-7;

const ILL_CONDITIONED = "Scale the features to similar sizes, or fit with a larger penalty.";

function logOdds(probability: number): number {
  const clamped = Math.min(1, Math.max(0, probability));
  return Math.log(clamped / (1 - clamped));
}

/** The logit at which a model of two classes gives this probability, or a regression this value. */
const logitAt = ({ problem: { units } }: Model, figure: number): number =>
  units ? (figure - units.centre) / units.scale : logOdds(figure);

const bestOf = (values: readonly number[], apart = -1): number =>
  values.reduce((best, value, at) => (at !== apart && (best < 0 || value > values[best]) ? at : best), -1);

/** How far the answer is past all that the record's flip needs, in logits, and the most that this can be wrong by. */
function distancePast(model: Model, { before, settings }: FlipRecord, answer: Answer): [number, number] {
  const { classes, threshold } = model;
  const { logits, probabilities, error } = answer;
  const first = classes.indexOf(before.label);
  const { target } = settings;
  if (target === before.label) return [Number.NEGATIVE_INFINITY, 0];
  if (classes.length === 2) {
    const toward = first === 1 ? -1 : 1;
    return [toward * (logits[1] - logitAt(model, threshold + toward * settings.margin)), error];
  }
  const winner = target === undefined ? bestOf(logits, first) : classes.indexOf(target);
  const next = bestOf(logits, winner);
  if (settings.margin === 0) return [logits[winner] - logits[next], error];
  return [Math.log(probabilities[winner] / (probabilities[next] + settings.margin)), error];
}

export const sideAfter = (model: Model, record: FlipRecord, answer: Answer): Side =>
  sideOf(...distancePast(model, record, answer));

/** The probability is that of `positive`, which for more than two classes is the one first predicted. */
export function predictionFrom(
  { classes, threshold, problem: { units } }: Model,
  { probabilities, logits = [] }: Pick<Answer, "probabilities"> & Partial<Answer>,
  positive = classes[1],
): Prediction {
  const value = units && units.centre + units.scale * logits[1];
  if (value !== undefined) return { label: classes[value > threshold ? 1 : 0], value };
  if (classes.length === 2)
    return { label: classes[probabilities[1] > threshold ? 1 : 0], probability: probabilities[1] };
  return {
    label: classes[bestOf(probabilities)],
    probability: probabilities[classes.indexOf(positive)],
    probabilities: Object.fromEntries(classes.map((label, at) => [label, probabilities[at]])),
  };
}

/** A prediction has the figures that its model gives, and no others. */
export function checkFigureFields(
  field: string,
  claimed: Prediction,
  given: readonly string[],
  findings: Findings,
): void {
  for (const name of ["probability", "score", "value", "probabilities", "scores"] as const) {
    const wanted = given.includes(name);
    const message = wanted ? "the record leaves it out" : "this model gives none";
    findings.require(wanted === (claimed[name] !== undefined), `${field}.${name}`, message);
  }
}

/** The labels that the exact optimum may give. */
export function possibleLabels(model: Model, { logits, error }: Answer): string[] {
  const { classes, threshold } = model;
  const scores = classes.length === 2 ? [logitAt(model, threshold), logits[1]] : logits;
  // The record's own solver rounds too, so on a tie either label is right.
  return classes.filter((_, at) => sideOf(Math.max(...scores) - scores[at], 2 * error) !== "flipped");
}

export function checkPrediction(
  model: Model,
  record: FlipRecord,
  field: "before" | "after" | "deployed",
  answer: Answer,
  findings: Findings,
): void {
  const { classes } = model;
  const claimed = record[field] as Prediction;
  const source = field === "deployed" ? "the deployed model gives" : "retraining gives";
  const { units } = model.problem;
  const fields = units ? ["value"] : classes.length > 2 ? ["probability", "probabilities"] : ["probability"];
  checkFigureFields(field, claimed, fields, findings);
  // Float64 leaves the record's solver as much room as this one, and a probability moves a quarter as far as a logit.
  const [tolerance, room] = units
    ? [valueTolerance(units, claimed.value), 2 * answer.error * units.scale]
    : [TOLERANCE, answer.error / 2];
  const compare = (name: string, stated: number | undefined, actual: number, which = ""): void => {
    const gap = Math.abs((stated ?? Number.NaN) - actual);
    if (gap <= tolerance) return;
    const message = `the record has ${stated ?? "nothing"}${which}, but ${source} ${actual}`;
    if (gap <= tolerance + room || (stated !== undefined && answer.error === Number.POSITIVE_INFINITY))
      findings.doubt(`Float64 cannot fix ${field}.${name} on these rows: ${message}. ${ILL_CONDITIONED}`);
    else findings.require(false, `${field}.${name}`, message);
  };
  if (units && claimed.value !== undefined) {
    const { value = Number.NaN, label } = predictionFrom(model, answer);
    compare("value", claimed.value, value);
    const own = classes[claimed.value > model.threshold ? 1 : 0];
    findings.equal(`${field}.label`, claimed.label, possibleLabels(model, answer).length > 1 ? own : label, source);
  }
  if (units || claimed.probability === undefined) return;
  const positive = classes.length > 2 ? classes.indexOf(record.before.label) : 1;
  if (positive >= 0) compare("probability", claimed.probability, answer.probabilities[positive]);
  const byLabel = new Map(Object.entries(claimed.probabilities ?? {}));
  if (classes.length > 2 && claimed.probabilities) {
    for (const [at, label] of classes.entries())
      compare("probabilities", byLabel.get(label), answer.probabilities[at], ` for ${quote(label)}`);
    findings.require(byLabel.size === classes.length, `${field}.probabilities`, "they are not by the model's labels");
  }

  const possible = possibleLabels(model, answer);
  const stated = classes.map((label, at) => byLabel.get(label) ?? (at ? (claimed.probability ?? 0) : 0));
  const own = predictionFrom(model, { probabilities: stated }).label;
  const isTied = possible.length > 1 && possible.includes(own);
  if (isTied && classes.length > 2 && byLabel.get(claimed.label) === byLabel.get(own)) return;
  findings.equal(`${field}.label`, claimed.label, isTied ? own : predictionFrom(model, answer).label, source);
}

export function checkOutcome(model: Model, record: FlipRecord, after: Answer, findings: Findings): void {
  const { status, settings } = record;
  const [past, error] = distancePast(model, record, after);
  const { label, probability, value } = predictionFrom(model, after, record.before.label);
  const gives = `retraining gives ${model.classes.length > 2 ? quote(label) : (value ?? probability)}`;
  const cannotTell = `Float64 cannot tell whether the set flips the prediction: ${gives}, but its error may reach the line. ${ILL_CONDITIONED}`;
  if (status === "flipped") {
    const side = sideOf(past, error);
    const isOfMany = model.classes.length > 2;
    const bar = isOfMany ? "every other label" : `the threshold of ${model.threshold}`;
    const line = `${bar}${settings.margin > 0 ? ` by the margin of ${settings.margin}` : ""}`;
    const tie = sideOf(-past, error) === "flipped" ? "" : " (a tie is not a flip)";
    if (side === "undecided") findings.doubt(cannotTell);
    const { target = label } = settings;
    const fault =
      isOfMany && label === record.before.label
        ? "as before"
        : isOfMany && label !== target
          ? `and the target is ${quote(target)}`
          : `which does not pass ${line}`;
    findings.require(side !== "held", "status", `the record has "flipped", but ${gives}, ${fault}${tie}`);
  }
  if (settings.rebuildFeatures && model.manifest.summary.tunedThreshold) {
    findings.skip("The threshold that a second fit would tune was not checked, only the first one.");
  } else if (status === "unconfirmed" || status === "unchanged") {
    const side = sideOf(past - TOO_CLOSE_TO_CALL, 2 * error);
    if (side === "undecided" && past > TOO_CLOSE_TO_CALL) findings.doubt(cannotTell);
    findings.require(side !== "flipped", "status", `the record has ${quote(status)}, but ${gives}, which is a flip`);
  }
}

/** An answer needs no more digits once it bears the record out, or contradicts it by more than its own error. */
export function settles(check: (answer: Answer, findings: Findings) => void): Suffices {
  return (answer) => {
    const trial = new Findings();
    check(answer, trial);
    return trial.doubts.size === 0;
  };
}

/** Whether an answer leaves no doubt of its label, unless it is as good as exact. */
export const isClear = (model: Model, answer: Answer): boolean =>
  possibleLabels(model, answer).length === 1 || answer.error < 1e-9;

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
  const answer = answerFrom({ logits: new PlainMatrix(query).times(coefficients), error: 0 });
  checkPrediction(model, record, "deployed", answer, findings);
  findings.equal("deployed.agrees", deployed.agrees, deployed.label === before.label, "its labels give");
}
