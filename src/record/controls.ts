import { counted } from "../base/wording.js";
import type { FlipRecord } from "./record.js";

export interface ControlsInWords {
  sentences: string[];
  /** The flip looks like luck, or is brittle. */
  doubtful: boolean;
}

/** What a record's controls say of its flip. Nothing, if the record has no controls. */
export function controlsInWords({ controls }: Pick<FlipRecord, "controls">): ControlsInWords {
  if (!controls) return { sentences: [], doubtful: false };
  const { tried, randomFlips, held } = controls;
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
