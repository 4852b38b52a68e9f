import { InputError } from "../base/errors.js";
import { type Rebuilt, rebuild } from "../judge/rebuilt.js";
import type { Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import type { Edit } from "../solver/problem.js";
import {
  checkOutcome,
  checkPrediction,
  isClear,
  predictionFrom,
  settles,
  sideAfter,
  TOLERANCE,
  valueTolerance,
} from "./check-probabilities.js";
import type { Findings } from "./findings.js";
import { classLogits, softmax } from "./objective.js";
import { largest, PlainMatrix } from "./plain-matrix.js";
import { type Answer, CheckingSolver, type Suffices } from "./solver.js";

interface Answers {
  before: Prediction;
  after?: Prediction;
  edit?: Edit;
}

interface Survival {
  survives: boolean;
  after: Prediction;
}

const NOT_REBUILT =
  "Ready-made features cannot be rebuilt. If they were fitted to the training rows, as TF-IDF and scaling are, refit that pipeline to see whether a flip survives.";
const ONE_CLASS = "they leave one class, or a regression, without rows, so no model can be trained";
const LEFT_OPEN = "without them, the other rows do not determine the prediction";

/** Checks a record's answers by retraining with the checking solver, on frozen features or rebuilt ones. */
export class SolverChecker {
  readonly #model: Model;
  #solver: CheckingSolver | undefined;
  #rebuilt: { edit: Edit; featuresOf: Rebuilt["featuresOf"]; solver: CheckingSolver } | undefined;

  constructor(model: Model) {
    this.#model = model;
  }

  async check(record: FlipRecord, edit: Edit | undefined, query: Matrix, findings: Findings): Promise<Answers> {
    const model = this.#model;
    const checkBefore = (answer: Answer, into: Findings) => checkPrediction(model, record, "before", answer, into);
    const start = this.#answer(query, undefined, (answer) => isClear(model, answer) && settles(checkBefore)(answer));
    if (typeof start === "string")
      throw new InputError("damaged-model", "The model has a class with no rows. Fit it again.");
    if (start.isUndetermined) {
      findings.require(!record.after, "after", "the training rows do not determine this prediction");
      findings.skip("The training rows do not determine this prediction, so its value was not checked.");
      return { before: record.before };
    }
    checkBefore(start, findings);
    const before = predictionFrom(model, start, record.before.label);
    if (!edit || !record.after) return { before };

    const checkAfter = (answer: Answer, into: Findings): void => {
      checkPrediction(model, record, "after", answer, into);
      checkOutcome(model, record, answer, into);
    };
    const suffices = (answer: Answer): boolean =>
      isClear(model, answer) && sideAfter(model, record, answer) !== "undecided" && settles(checkAfter)(answer);
    const end =
      record.rows.length > 0 && record.settings.rebuildFeatures
        ? await this.#rebuiltAnswer(record, edit, query, suffices)
        : this.#answer(query, record.rows.length > 0 ? edit : undefined, suffices);
    if (typeof end === "string" || end.isUndetermined) {
      findings.require(false, "rows", typeof end === "string" ? end : LEFT_OPEN);
      return { before };
    }
    checkAfter(end, findings);
    return { before, after: predictionFrom(model, end, record.before.label), edit };
  }

  async survival(record: FlipRecord, edit: Edit, query: Matrix, findings: Findings): Promise<Survival | undefined> {
    const sideOf = (answer: Answer) => sideAfter(this.#model, record, answer);
    const answer = await this.#rebuiltAnswer(record, edit, query, (each) => sideOf(each) !== "undecided");
    if (typeof answer === "string") {
      findings.skip(answer);
      return undefined;
    }
    if (this.#model.recipe.kind === "matrix") findings.skip(NOT_REBUILT);
    const after = predictionFrom(this.#model, answer, record.before.label);
    return { survives: sideOf(answer) === "flipped", after };
  }

  /** Whether the model file's coefficients decide its training rows as the retrained ones do. */
  storedCoefficientsAgree(): boolean {
    const retrained = this.#solver?.trainedLogits;
    if (!retrained) return true;
    const matrix = new PlainMatrix(this.#model.problem.features);
    const stored = matrix.times(this.#model.coefficients);
    if (this.#model.problem.units) {
      const tolerance = valueTolerance({ centre: 0, scale: 1 }, largest(retrained));
      return stored.every((logit, row) => Math.abs(logit - retrained[row]) <= tolerance);
    }
    const runs = Array.from({ length: stored.length / matrix.rows }, (_, run) => run * matrix.rows);
    return this.#model.ids.every((_, row) => {
      const [ours, theirs] = [retrained, stored].map((logits) =>
        softmax(classLogits(runs.map((at) => logits[at + row]))),
      );
      return ours.every((probability, at) => Math.abs(probability - theirs[at]) <= TOLERANCE);
    });
  }

  /** The answer on frozen features, or why there is none. */
  #answer(query: Matrix, edit: Edit | undefined, suffices: Suffices): Answer | string {
    this.#solver ??= new CheckingSolver(this.#model.problem);
    return this.#solver.answer(query, edit, suffices) ?? ONE_CLASS;
  }

  async #rebuiltAnswer(record: FlipRecord, edit: Edit, query: Matrix, suffices: Suffices): Promise<Answer | string> {
    try {
      if (this.#rebuilt?.edit !== edit) {
        const { problem, featuresOf } = rebuild(this.#model, edit);
        this.#rebuilt = { edit, featuresOf, solver: new CheckingSolver(problem) };
      }
      const rebuilt = await this.#rebuilt.featuresOf([record.query], async () => query);
      return this.#rebuilt.solver.answer(rebuilt, undefined, suffices) ?? ONE_CLASS;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return `The features could not be rebuilt. ${error.message}`;
    }
  }
}
