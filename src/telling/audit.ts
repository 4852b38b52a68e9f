// What an audit's records say together. Only a record whose status is `flipped` counts as a flip.

import { counted, integer } from "../base/wording.js";
import { isLuckyOrBrittle } from "../record/controls.js";
import type { FlipRecord } from "../record/record.js";
import { type AuditSummary, unflipped } from "../record/summary.js";
import { oneSeedAlone, RERUN_MEANING } from "./firmness.js";
import { unsettledInWords } from "./resampled.js";
import { about, type Sentence } from "./sentence.js";

const OUTCOMES = new Map([
  ["unstable", "a set changed it in one training, but reruns did not confirm that"],
  ["unconfirmed", "an estimate named a set that retraining did not confirm"],
  ["not-found", "no set was found"],
  ["impossible", "it is proved that no allowed set flips it"],
]);

/** The toss-ups, which come before any figure about sets. */
export function tossUpSentences({ tossUps, total }: AuditSummary): Sentence[] {
  if (!tossUps) return [];
  const which = `${integer(tossUps)} of ${counted(total, "decision")} ${tossUps === 1 ? "is a toss-up" : "are toss-ups"}`;
  return about("finding", [`${which}: with no set of rows changed, reruns often decide otherwise.`], true);
}

/** What became of the predictions that did not flip, and what resampling says of them all. */
export function auditSentences(summary: AuditSummary): Sentence[] {
  const { atTarget, resampled, total } = summary;
  const rest = unflipped(summary).map(
    ([status, count]) =>
      `For ${counted(count, "prediction")}, ${OUTCOMES.get(status) ?? "no flip was confirmed"} (${status}).`,
  );
  return [
    ...about("finding", [atTarget ? `For ${counted(atTarget, "prediction")}, the target wins already.` : "", ...rest]),
    ...about("firmness", [resampled && unsettledInWords(total, resampled)]),
  ];
}

/** Sums up the reruns and random sets of an audit's flips. */
export class ControlsTally {
  readonly #sums = { checked: 0, suspect: 0, tried: 0, randomFlips: 0, held: 0 };
  #last?: FlipRecord;

  add(record: FlipRecord): void {
    const { controls, status } = record;
    if (!controls || status !== "flipped") return;
    this.#last = record;
    this.#sums.checked += Number(controls.tried > 0);
    this.#sums.suspect += Number(isLuckyOrBrittle(record));
    for (const name of ["tried", "randomFlips", "held"] as const) this.#sums[name] += controls[name] ?? 0;
  }

  sentences(): Sentence[] {
    if (!this.#last) return [];
    const { controls, settings } = this.#last;
    const { checked, suspect, tried, randomFlips, held } = this.#sums;
    if (checked === 0) {
      const isOneSeed = settings.trainer && settings.controls === 0;
      return about("firmness", [
        isOneSeed ? oneSeedAlone(settings) : "No control was run, so luck has not been ruled out.",
      ]);
    }
    if (controls?.unchangedFlips !== undefined) {
      const holding = `Each flip held in at least nine tenths of its reruns: in ${integer(held)} of ${integer(tried)} in all.`;
      return about("firmness", [holding, RERUN_MEANING]);
    }
    const sentences = [
      `${integer(suspect)} of ${counted(checked, "flip")} may be luck or brittle.`,
      `Random sets of the same size flipped the prediction in ${integer(randomFlips)} of ${counted(tried, "trial")}.`,
      `With a further random 1% of the rows removed, the flip held in ${integer(held)} of ${integer(tried)}.`,
    ];
    return about("firmness", sentences, suspect > 0);
  }
}
