// What reruns, random sets and resampled models must show, for each thing that is said of them.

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

/** Under a smooth trainer: a random set flipped it too, or it held in no more than half of the trials. */
export function isLuckyOrBrittle({ controls }: { controls?: Controls }): boolean {
  if (!controls?.tried) return false;
  return Boolean(controls.randomFlips) || 2 * controls.held <= controls.tried;
}

/** From this share of resampled models deciding otherwise, a decision counts as unsettled. */
export const UNSETTLED = 0.05;

export const isUnsettled = ({ models, differ }: NonNullable<FlipRecord["resampled"]>): boolean =>
  differ >= UNSETTLED * models;
