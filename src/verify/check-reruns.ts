// A noisy trainer's record claims what its reruns showed, so they are made again. Their seeds follow from the set.

import { judgeOf } from "../judge/choose.js";
import { type Claim, Controller } from "../judge/controls.js";
import type { Model } from "../model/model.js";
import { holdsIn } from "../record/controls.js";
import type { FlipRecord, RepairRecord } from "../record/record.js";
import { type Findings, quote } from "./findings.js";

type Rerun = Pick<FlipRecord | RepairRecord, "status" | "controls"> & { settings: { controls?: number } };

/** A record chooses its own number, and each is a training. */
const MOST_RERUNS = 1000;

export const hasReruns = ({ controls }: Pick<Rerun, "controls">): boolean => controls?.unchangedFlips !== undefined;

/** The status must be what the counts amount to. It takes no training, so it holds however random the trainer is. */
export function checkRerunCounts(
  { status, controls, settings: { controls: asked = 0 } }: Rerun,
  findings: Findings,
): void {
  if (controls?.unchangedFlips === undefined) {
    findings.require(status !== "unstable", "status", '"unstable" needs the counts of a noisy trainer\'s reruns');
    return;
  }
  const { tried, held, unchangedFlips } = controls;
  findings.require(
    held <= tried && Math.max(tried, unchangedFlips) <= asked,
    "controls",
    "a count exceeds the number of reruns",
  );
  if (status !== "flipped" && status !== "unstable") return;
  const message = `the record has ${quote(status)}, but the flip held in ${held} of ${asked} reruns`;
  findings.require(holdsIn(controls, asked) === (status === "flipped"), "status", message);
}

/** `differs` says whether a rerun with no row changed decides otherwise. */
export async function repeatReruns(
  model: Model,
  { controls, settings: { controls: asked = 0 } }: Rerun,
  claim: Claim,
  differs: Claim["holds"],
  signal: AbortSignal | undefined,
  findings: Findings,
): Promise<void> {
  if (!controls) return;
  if (asked > MOST_RERUNS)
    return findings.doubt(`The record asks for ${asked} reruns, and at most ${MOST_RERUNS} are made.`);
  const controllerFor = (count: number) => new Controller(judgeOf(model), model.problem, { controls: count, signal });
  const { held } = await controllerFor(controls.tried).reruns(claim);
  findings.equal("controls.held", controls.held, held, "the reruns give");
  const unchanged = await controllerFor(asked).unchanged(claim.cases);
  const flips = unchanged.filter((outcomes) => outcomes && differs(outcomes)).length;
  // Work that was stopped before any rerun of a set may not have finished these.
  if (controls.tried > 0 || flips < (controls.unchangedFlips ?? 0))
    findings.equal("controls.unchangedFlips", controls.unchangedFlips, flips, "the reruns give");
}
