import type { InputError } from "../base/errors.js";
import { badOption, CALLBACK, checkValues, option, type Rules, SWITCH, wholeFrom } from "../base/options.js";
import { checkModel, type Model } from "../model/model.js";
import type { Method } from "../record/record.js";
import type { Judge } from "./judge.js";
import { frozenParts } from "./rebuilt.js";
import { RebuiltJudge } from "./rebuilt-judge.js";
import { SolverJudge } from "./solver.js";
import type { Trainer } from "./trainer.js";
import { TrainerJudge } from "./trainer-judge.js";
import { Trainings } from "./trainings.js";

/** Options that say who retrains. */
export interface JudgeOptions {
  /** The user's own training, for a model that was fitted with one. `fit`'s is used if none is given. */
  trainer?: Trainer;
  /**
   * For a built-in model: each retraining fits the features and balanced weights again, as a second `fit` would. The
   * default is true, except with `prove` and the paper's methods, which concern frozen features.
   */
  rebuildFeatures?: boolean;
  /** With a trainer: judge each set by the mean over this many seeds. Default 1. */
  repeats?: number;
  /** Threads to use, by default all cores. With a trainer, the trainings to run at once, by default one. */
  jobs?: number;
}

export const JUDGE_RULES: Rules<JudgeOptions> = {
  trainer: CALLBACK,
  rebuildFeatures: SWITCH,
  repeats: wholeFrom(1),
  jobs: wholeFrom(1),
};

/** The part of a question that says whether the features are frozen. */
export interface Asked extends Pick<JudgeOptions, "rebuildFeatures"> {
  prove?: boolean;
  method?: Method;
}

const chosen = new WeakMap<Model, { judge: Judge; trainer?: Trainer }>();

/** Makes this the judge of a model that `fit` has just made, with the training that it has already done. */
export function appoint(model: Model, trainer: Trainer, trainings: Trainings): void {
  const judge = new TrainerJudge(trainings, model);
  model.memo.of(trainer, () => new Map([[1, judge]]));
  chosen.set(model, { judge, trainer });
}

function trainerJudge(model: Model, trainer: Trainer, { repeats = 1, jobs }: JudgeOptions, fresh: boolean): Judge {
  const byRepeats = fresh
    ? new Map<number, TrainerJudge>()
    : model.memo.of(trainer, () => new Map<number, TrainerJudge>());
  const judge = byRepeats.get(repeats) ?? new TrainerJudge(new Trainings(model, trainer, repeats), model);
  byRepeats.set(repeats, judge);
  judge.trainings.workers.size = jobs ?? chosen.get(model)?.judge.training?.workers ?? 1;
  return judge.under(model);
}

const needsTrainer = (): InputError =>
  badOption(
    `This model was fitted with a trainer, and a model file never runs one. Give it again with ${option("trainer", "COMMAND")}.`,
  );

/** The same model, under the judge that the options name. A `fresh` judge remembers no earlier training. */
export function judged(model: Model, options: JudgeOptions & Asked, fresh = false): Model {
  checkModel(model);
  checkValues(options, JUDGE_RULES);
  const { trainer = chosen.get(model)?.trainer, rebuildFeatures } = options;
  const handle = model.handle();
  if (model.summary.trainer) {
    if (rebuildFeatures)
      throw badOption(
        `${option("rebuildFeatures")} is for built-in models. A trainer always starts from the raw rows.`,
      );
    if (!trainer) throw needsTrainer();
    chosen.set(handle, { judge: trainerJudge(model, trainer, options, fresh), trainer });
    return handle;
  }
  if (trainer) throw badOption(`This is a built-in model, so ${option("trainer")} has no use. Give it to fit first.`);
  if (options.repeats !== undefined)
    throw badOption(`${option("repeats")} is for a trainer. A built-in model has no seed.`);
  if (rebuildFeatures && model.recipe.kind === "matrix" && frozenParts(model).length === 0) {
    throw badOption(
      `Ready-made features cannot be rebuilt. To judge by the pipeline that made them, fit with ${option("trainer")}.`,
    );
  }
  return frozenAsAsked(model, options);
}

/** A built-in model under the judge that suits one question. Where the question does not say, its judge stays. */
export function frozenAsAsked(model: Model, { rebuildFeatures, prove, method = "search" }: Asked): Model {
  if (model.summary.trainer || (rebuildFeatures === undefined && !prove && method === "search")) return model;
  const handle = model.handle();
  chosen.set(handle, { judge: rebuildFeatures ? builtInJudge(model) : new SolverJudge(model) });
  return handle;
}

/** A regression with another threshold, under the same judge. */
export function atThreshold(model: Model, threshold: number): Model {
  const [handle, own] = [model.handle(threshold), chosen.get(model)];
  if (!(own?.judge instanceof TrainerJudge))
    return frozenAsAsked(handle, own ? { rebuildFeatures: own.judge instanceof RebuiltJudge } : {});
  chosen.set(handle, { ...own, judge: own.judge.under(handle) });
  return handle;
}

const builtInJudge = (model: Model): Judge =>
  frozenParts(model).length > 0 ? new RebuiltJudge(model) : new SolverJudge(model);

export function judgeOf(model: Model): Judge {
  const judge = chosen.get(model)?.judge;
  if (judge) return judge;
  if (model.summary.trainer) throw needsTrainer();
  return builtInJudge(model);
}
