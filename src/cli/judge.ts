// Who retrains, as the flags choose it.

import { type Command, Option } from "commander";
import { badOption } from "../base/options.js";
import type { ResampleOptions } from "../cause/resamples.js";
import type { TrainerProgram } from "../io/trainer-program.js";
import { type Asked, judged, judgeOf } from "../judge/choose.js";
import type { FindOptions } from "../judge/judge.js";
import { frozenParts } from "../judge/rebuilt.js";
import type { Model } from "../model/model.js";
import { parseCount, parseNumber } from "./flags.js";
import { withRetrainings } from "./progress.js";
import { cleaningUp, stoppable } from "./signals.js";

export interface TrainerFlags {
  trainer?: string;
  trainerTimeout?: number;
}

export interface JudgeFlags extends TrainerFlags {
  repeats?: number;
  rebuildFeatures?: boolean;
  jobs?: number;
}

const GROUP = "Your own training:";

export function addTrainerFlags(command: Command): Command {
  return command
    .optionsGroup(GROUP)
    .option("--trainer <command>", "your program trains and predicts (docs/reference/trainer.md)")
    .option("--trainer-timeout <seconds>", "the longest that one of its replies may take", parseNumber)
    .optionsGroup("Options:");
}

/** For a command that has no threads to set. */
export const copiesFlag = (): Option =>
  new Option("--jobs <n>", "the copies of it to run at once (default: 1)").argParser(parseCount).helpGroup(GROUP);

/** With `controls`, which words that flag's default, it also adds the flags of a search. */
export function addJudgeFlags(command: Command, controls?: string): Command {
  addTrainerFlags(command)
    .optionsGroup(GROUP)
    .option("--repeats <n>", "judge each set by the trainer's mean over n seeds (default: 1)", parseCount);
  if (controls !== undefined) {
    command
      .option("--retrainings <n>", "the most sets to try for a query (default: 30)", parseCount)
      .option(
        "--controls <n>",
        `the reruns that a noisy trainer's flip must hold in (default: 10; if smooth, ${controls})`,
        parseCount,
      );
  }
  return command
    .optionsGroup("Options:")
    .option("--rebuild-features", "retrain as a second fit would (default, except with --prove or --method)")
    .option("--no-rebuild-features", "keep TF-IDF, the vocabulary, scaling and balanced weights frozen");
}

/** Gives the work the program that --trainer names, if any, and sees that it ends however the work does. */
export async function withProgram<T>(
  { trainer, trainerTimeout }: TrainerFlags,
  work: (program?: TrainerProgram) => Promise<T>,
): Promise<T> {
  if (trainerTimeout !== undefined) {
    if (trainer === undefined) throw badOption("--trainer-timeout is for a trainer. Add --trainer COMMAND.");
    if (trainerTimeout <= 0)
      throw badOption(`--trainer-timeout is ${trainerTimeout}. It must be a number of seconds above 0.`);
  }
  if (trainer === undefined) return work();
  if (trainer.trim() === "") throw badOption('--trainer needs a command, as in --trainer "python train.py".');
  const { TrainerProgram } = await import("../io/trainer-program.js");
  const program = new TrainerProgram(trainer, trainerTimeout);
  return cleaningUp(
    () => program.kill(),
    () => program.quoting(() => work(program)).finally(() => program.close()),
  );
}

export function underJudge(model: Model, flags: JudgeFlags & Asked, program?: TrainerProgram): Model {
  const { repeats, rebuildFeatures, prove, method, jobs } = flags;
  return judged(model, { trainer: program?.trainer, repeats, rebuildFeatures, prove, method, jobs });
}

/** One line on what the retrainings leave as it was, if a second `fit` would not. */
export function frozenNote(model: Model): string | undefined {
  const parts = frozenParts(model);
  if (parts.length === 0 || judgeOf(model).settings.rebuildFeatures) return undefined;
  return (
    `Frozen in every retraining: ${parts.join(", ")}. A second fit on the edited file may decide otherwise. ` +
    "They are rebuilt without --no-rebuild-features, --prove and the paper's methods."
  );
}

/** A set may have taken hours to find, so it is presented after Ctrl-C too, and before a trainer's failure. */
export function searchUntilStopped<Found extends { rows: readonly number[] }>(
  search: (hooks: FindOptions & ResampleOptions) => Promise<Found>,
  present: (record: Found) => Promise<void>,
): Promise<void> {
  return stoppable(["SIGINT"], async (stop) => {
    let failure: unknown;
    const onFailure = (error: unknown) => {
      failure = error;
      stop.abort();
    };
    const record = await withRetrainings((hooks) => search({ ...hooks, stop: stop.signal, onFailure })).catch(
      (error: unknown) => {
        // Doubt and resampled models come before the search, so stopping them leaves no record.
        throw failure ?? (stop.signal.aborted ? new Error("Stopped before any set was tried.") : error);
      },
    );
    if (!failure || record.rows.length > 0) await present(record);
    if (failure) throw failure;
  });
}
