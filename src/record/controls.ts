import { counted } from "../base/wording.js";
import type { Controls, FlipRecord, Settings } from "./record.js";

/** The most of so many reruns that a flip may fail: a tenth. */
export const missesAllowed = (reruns: number): number => Math.floor(reruns / 10);

/** Whether all the reruns that were asked for have been made, and the flip held in nine tenths of them. */
export const holdsIn = ({ tried, held }: Controls, asked = tried): boolean =>
  tried >= asked && tried - held <= missesAllowed(tried);

/** The share of reruns that must decide otherwise, with no row changed, for a decision to be a toss-up. */
const TOSS_UP = 0.3;

export function isTossUp({
  controls,
  settings,
}: {
  controls?: Controls;
  settings: Pick<Settings, "controls">;
}): boolean {
  const { unchangedFlips = 0 } = controls ?? {};
  return unchangedFlips > 0 && unchangedFlips / (settings.controls ?? 0) >= TOSS_UP;
}

export interface ControlsInWords {
  sentences: string[];
  /** The flip looks like luck, or is brittle. */
  doubtful: boolean;
}

/** What a record's controls say of its flip. Nothing, if the record has no controls. */
export function controlsInWords({ controls }: Pick<FlipRecord, "controls">): ControlsInWords {
  if (!controls) return { sentences: [], doubtful: false };
  const { tried, randomFlips = 0, held } = controls;
  if (tried === 0) return { sentences: ["No control was run, so luck has not been ruled out."], doubtful: false };
  const lucky = randomFlips > 0;
  const brittle = 2 * held <= tried;
  const random = `${randomFlips} of ${counted(tried, "random set")} of the same size flipped it`;
  const further = `With a further random 1% of the rows removed, the flip held in ${held} of ${counted(tried, "trial")}`;
  return {
    sentences: [
      lucky ? `This flip may be luck: ${random} too.` : `${random}.`,
      brittle ? `${further}, so it is brittle.` : `${further}.`,
    ],
    doubtful: lucky || brittle,
  };
}

/** Under a smooth trainer: a random set flipped it too, or it held in no more than half of the trials. */
export function isLuckyOrBrittle({ controls }: { controls?: Controls }): boolean {
  if (!controls?.tried) return false;
  return Boolean(controls.randomFlips) || 2 * controls.held <= controls.tried;
}
