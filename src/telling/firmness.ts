// How far a result depends on the luck of one training, or of one sample of rows.

import { counted, integer } from "../base/wording.js";
import { isLuckyOrBrittle, isTossUp, missesAllowed } from "../record/controls.js";
import type { Controls, Settings } from "../record/record.js";
import { about, type Sentence } from "./sentence.js";

interface Checked {
  readonly status: string;
  readonly rows: readonly number[];
  readonly controls?: Controls;
  readonly settings: Pick<Settings, "controls" | "trainer" | "repeats">;
}

/** The words for what a set is to bring about. */
export interface Aim {
  readonly success: string;
  /** What a set does, did and can do. */
  readonly does: string;
  readonly did: string;
  readonly canDo: string;
  /** What a rerun that needed no set did. */
  readonly rerunsDid: string;
}

export const FLIPPING: Aim = {
  success: "flip",
  does: "flips it",
  did: "flipped it",
  canDo: "change this decision",
  rerunsDid: "decided otherwise",
};

export const RERUN_MEANING = "A rerun is a fresh training with a new seed, and without a random 1% of the rows.";

/** Whether an unstable set missed too many reruns, and was not merely stopped before them. */
export const failedReruns = ({ controls, settings }: Checked): boolean =>
  controls !== undefined && controls.tried - controls.held > missesAllowed(settings.controls ?? controls.tried);

/** Why an unstable set is no flip, to end a headline. */
export const unstableClause = (record: Checked): string =>
  `in one training, but ${failedReruns(record) ? "that does not hold in reruns" : "the reruns were not finished"}`;

/** How often reruns decide otherwise by themselves. Nothing, unless the trainer was measured to be noisy. */
export function unchangedReruns({ controls, settings }: Checked, aim = FLIPPING): string | undefined {
  if (controls?.unchangedFlips === undefined || !settings.controls) return undefined;
  const { unchangedFlips } = controls;
  const reruns = counted(settings.controls, "rerun");
  return `With no set of rows changed, ${integer(unchangedFlips)} of ${reruns} ${aim.rerunsDid}.`;
}

export function oneSeedAlone({ repeats = 1 }: Checked["settings"]): string {
  const seeds = repeats > 1 ? `these ${repeats} seeds` : "the trainer’s one seed";
  return `No rerun was made, so this concerns ${seeds} alone, and luck has not been ruled out.`;
}

function underNoise(record: Checked, { tried, held, randomFlips }: Controls, aim: Aim): Sentence[] {
  const { status, settings } = record;
  const asked = settings.controls ?? tried;
  const isUnstable = status === "unstable";
  const needed = `A ${aim.success} must hold in ${integer(asked - missesAllowed(asked))} of ${integer(asked)}, so this is none.`;
  const share = `${integer(held)} of ${counted(tried, "rerun")}`;
  const outcome =
    status === "unchanged"
      ? `With these changes, ${share} decided otherwise.`
      : `The ${status === "flipped" ? aim.success : "change"} held in ${share}.`;
  const holding = tried > 0 ? outcome : isUnstable && "No rerun of this set was made.";
  return [
    ...about("firmness", [holding && (isUnstable ? `${holding} ${needed}` : holding)], isUnstable),
    ...about(
      "firmness",
      [randomFlips !== undefined && tried > 0 && randomSets(randomFlips, tried, aim)],
      !!randomFlips,
    ),
    // A toss-up has said both already.
    ...about("firmness", isTossUp(record) ? [] : [unchangedReruns(record, aim), RERUN_MEANING]),
  ];
}

function randomSets(flips: number, tried: number, aim: Aim): string {
  const count = `${integer(flips)} of ${counted(tried, "random set")} of the same size ${aim.did}`;
  return flips > 0 ? `This ${aim.success} may be luck: ${count} too.` : `${count}.`;
}

/** What a record's reruns and random sets say of its set. */
export function controlSentences(record: Checked, aim = FLIPPING): Sentence[] {
  const { controls, settings, rows } = record;
  if (settings.trainer && settings.controls === 0)
    return about("firmness", [rows.length > 0 && oneSeedAlone(settings)]);
  if (!controls) return [];
  if (controls.unchangedFlips !== undefined) return underNoise(record, controls, aim);
  const { tried, held, randomFlips = 0 } = controls;
  if (tried === 0) return about("firmness", ["No control was run, so luck has not been ruled out."]);
  const further = `With a further random 1% of the rows removed, the ${aim.success} held in ${held} of ${counted(tried, "trial")}`;
  return about(
    "firmness",
    [randomSets(randomFlips, tried, aim), 2 * held <= tried ? `${further}, so it is brittle.` : `${further}.`],
    isLuckyOrBrittle(record),
  );
}
