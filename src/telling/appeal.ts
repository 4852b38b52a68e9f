// A result for the person whom it was decided about, who knows nothing of models. It quotes no training row.

import { counted, integer } from "../base/wording.js";
import { isAtTarget } from "../record/classes.js";
import { isLuckyOrBrittle, isTossUp, isUnsettled } from "../record/controls.js";
import type { FlipRecord } from "../record/record.js";
import { confidenceOf, isBorderline } from "../record/summary.js";
import { amount, percent } from "./figures.js";
import { failedReruns } from "./firmness.js";
import { quotedLabel } from "./labels.js";
import type { Facts } from "./sentence.js";

/** What is known of a set's rows, besides the record. */
export interface SetFindings {
  /** How many are doubtful. Left out if that was not measured. */
  readonly doubtful?: number;
  /** How many the reviewer would remove or relabel. Left out if there was no review. */
  readonly disputed?: number;
  /** The columns in which they stand out. */
  readonly columns: readonly string[];
}

export interface Appeal {
  readonly headline: string;
  readonly parts: readonly { readonly title: string; readonly sentences: readonly string[] }[];
  /** What the person can ask for. */
  readonly requests: readonly string[];
}

const CHANGES = { remove: "left out", relabel: "given another answer", mixed: "left out or given another answer" };

type Texts = (string | false | undefined)[];

const given = (texts: Texts): string[] => texts.flatMap((text) => text || []);
const times = (count: number): string => (count === 1 ? "once" : `${integer(count)} times`);

export function tellAppeal(record: FlipRecord, facts: Facts, findings: SetFindings): Appeal {
  const decision = quotedLabel(facts, record.before.label);
  const those = record.rows.length === 1 ? "that past case is" : `those ${integer(record.rows.length)} past cases are`;
  const parts = Object.entries({
    "What was decided": whatWasDecided(record, facts),
    "What would change it": whatWouldChangeIt(record, facts),
    "How firm that is": howFirm(record, facts),
    [`Whether ${those} sound`]: record.rows.length > 0 ? howSound(record, findings) : [],
  }).map(([title, texts]) => ({ title, sentences: given(texts) }));
  return {
    headline: isTossUp(record) ? `The decision ${decision} was a toss-up` : `The decision in your case was ${decision}`,
    parts: parts.filter(({ sentences }) => sentences.length > 0),
    requests: given(requestsOf(record, findings)),
  };
}

function whatWasDecided(record: FlipRecord, facts: Facts): Texts {
  const { before, deployed, controls, settings } = record;
  const { threshold } = settings;
  const rival = facts.classes.length === 2 && facts.classes.find((label) => label !== before.label);
  return [
    `A computer model decided “${facts.labelColumn}” for your case.`,
    before.value !== undefined &&
      `It predicted ${amount(before.value, threshold)}, which is compared with ${threshold}.`,
    `Its answer was ${quotedLabel(facts, before.label)}${rival ? `, and not ${quotedLabel(facts, rival)}` : ""}.`,
    deployed?.agrees === false &&
      `The model that is really in use answered ${quotedLabel(facts, deployed.label)}, so this report is about a copy that differs from it.`,
    isTossUp(record) &&
      `That answer was largely chance. The model was trained afresh ${times(settings.controls ?? 0)}, on nearly the same past cases, and it answered otherwise ${times(controls?.unchangedFlips ?? 0)}.`,
    `The model learned how to answer from ${counted(facts.trainingRows, "past case")}, each with a recorded answer. This is called training. If those answers were wrong or unfair, the model can repeat the fault.`,
  ];
}

function whatWouldChangeIt(record: FlipRecord, facts: Facts): Texts {
  const { status, before, after, rows, action, settings } = record;
  const limited = (settings.only || settings.protect) && "Only some of the past cases were considered.";
  if (isAtTarget(record)) return ["That is the answer that was asked for, so nothing needs to change."];
  if (!after) {
    const none =
      status === "impossible"
        ? "It is proved that no change of the kind that was tried would give the answer sought."
        : "No set of past cases was found that changes the answer. One may still exist.";
    return [none, limited];
  }
  if (rows.length === 0) return ["No past case was changed, so the answer is the same."];
  const changed = `The model was trained again with ${integer(rows.length)} of those past cases ${CHANGES[action]}.`;
  const value = after.value === undefined ? "" : `, at ${amount(after.value, settings.threshold)}`;
  const answer = quotedLabel(facts, after.label) + value;
  if (after.label === before.label) return [changed, `Its answer was still ${answer}.`];
  if (status !== "flipped" && status !== "unstable")
    return [changed, `Its answer was then ${answer}, but that does not meet the test that was set for a change.`];
  return [
    changed,
    `Its answer then became ${answer}.`,
    "That alone does not show a mistake, since nearly every decision can be changed by some past cases. What matters is whether these ones are sound.",
  ];
}

function howFirm(record: FlipRecord, facts: Facts): Texts {
  const { before, after, settings, resampled } = record;
  const confidence = confidenceOf(before, settings.positive);
  const changed =
    after && record.rows.length > 0 ? confidenceOf({ ...after, label: before.label }, settings.positive) : null;
  const line = before.label === settings.positive ? settings.threshold : 1 - settings.threshold;
  const close = isBorderline(record) ? ", so it was a close call" : "";
  return [
    confidence !== null &&
      `Before any change, the model put the chance of ${quotedLabel(facts, before.label)} at ${percent(confidence, line)}${close}.`,
    changed !== null && `With the change, it put that chance at ${percent(changed, line)}.`,
    record.rows.length > 0 && howRepeatable(record),
    record.estimator?.frozen && "Only part of the model could be trained again. The rest keeps what it had learned.",
    resampled &&
      `Of ${counted(resampled.models, "model")} trained on random draws of the past cases, ${integer(resampled.differ)} answered otherwise${isUnsettled(resampled) ? ", so other past cases of the same kind could have led to another answer" : ""}.`,
  ];
}

function howRepeatable(record: FlipRecord): string {
  const { status, controls, settings } = record;
  if (status === "unstable" && !failedReruns(record))
    return "The check that the change holds in further trainings was not finished, so it cannot be relied on yet.";
  if (!controls?.tried || (status !== "flipped" && status !== "unstable")) {
    const once = "But it is one training, and another might turn out differently.";
    return `That comes from really training the model again, and is no estimate. ${settings.trainer ? once : "An auditor can repeat it."}`;
  }
  const holding = `The change held in ${integer(controls.held)} of ${counted(controls.tried, "further training")}`;
  if (status === "unstable") return `${holding}, which is too few to rely on.`;
  if (controls.randomFlips) return `${holding}. But past cases picked at random sometimes changed the answer too.`;
  return isLuckyOrBrittle(record) ? `${holding}, so it is not firm.` : `${holding}.`;
}

function howSound({ rows }: FlipRecord, { doubtful, disputed, columns }: SetFindings): Texts {
  const share = (count: number) =>
    count === 0 ? "none of them" : rows.length === 1 ? "it" : `${integer(count)} of them`;
  return [
    doubtful === undefined
      ? "No check was made for wrong answers on record."
      : `An automatic check marks ${share(doubtful)} as probably having the wrong answer on record. It is only an estimate, and it cannot tell whether an answer was fair.`,
    disputed === undefined ? "This report holds no reviewer’s opinion." : `A reviewer disputed ${share(disputed)}.`,
    columns.length > 0 &&
      `These past cases stand out from the others in what was recorded under ${new Intl.ListFormat("en-GB").format(columns.map((column) => `“${column}”`))}.`,
    "What past cases say is withheld, since they may be about other people.",
  ];
}

function requestsOf(record: FlipRecord, { doubtful, disputed, columns }: SetFindings): Texts {
  const { status, rows } = record;
  const isFlip = status === "flipped";
  const those = rows.length === 1 ? "the past case" : `the ${integer(rows.length)} past cases`;
  return [
    isTossUp(record)
      ? "Ask that a person decide your case, since the model’s answer depends on chance. This is your strongest ground."
      : "Ask that a person look at your case again.",
    isFlip &&
      `Ask that an independent auditor read ${those}, and say whether each was recorded rightly and fairly. This report lists them by id.`,
    isFlip && columns.length > 0 && "Ask whether it is fair for what they have in common to count in your case.",
    isFlip &&
      Boolean(doubtful || disputed) &&
      "Ask that any wrong ones be corrected, and that your case be decided again by the corrected model.",
    "Ask that an auditor check this report. The file holds what they need, given the model.",
  ];
}
