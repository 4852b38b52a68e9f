import { InputError } from "../base/errors.js";
import { option } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import type { Matrix } from "../linalg/matrix.js";
import { matchLabel } from "../table/labels.js";

type Label = string | number | boolean;

/** A fitted scikit-learn LogisticRegression, under scikit-learn's names. docs/guide/deployed.md shows how to write it. */
export interface Deployed {
  /** One a feature, toward `classes[1]`. */
  readonly coef: readonly number[];
  readonly intercept: number;
  readonly classes: readonly Label[];
  readonly C: number;
  readonly solver: string;
  readonly penalty?: string | null;
  readonly l1_ratio?: number | null;
  readonly fit_intercept?: boolean;
  readonly intercept_scaling?: number;
  /** Or one weight a class, in the order of `classes`. */
  readonly class_weight?: "balanced" | readonly number[] | null;
  readonly threshold?: number;
  readonly tol?: number;
  /** False if the solver stopped at `max_iter`. */
  readonly converged?: boolean;
}

/** The deployed model in our terms, toward our positive class. */
export interface AlignedDeployed {
  readonly coefficients: Float64Array;
  readonly l2: number;
  readonly threshold: number;
  readonly classWeight?: "balanced" | readonly [number, number];
  readonly penalizeIntercept: boolean;
  readonly solver: string;
  readonly tolerance: number;
  readonly converged: boolean;
}

const SOLVERS = ["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"];
const REQUIRED = ["coef", "intercept", "classes", "C", "solver"];

const isPositive = (value: unknown) => Number.isFinite(value) && (value as number) > 0;
const isLabel = (value: unknown) => ["string", "number", "boolean"].includes(typeof value);
const isListOf = (value: unknown, accepts: (item: unknown) => boolean): value is unknown[] =>
  Array.isArray(value) && Array.from(value).every(accepts);

const FIELDS: Record<keyof Deployed, [expected: string, accepts: (value: unknown) => boolean]> = {
  coef: ["a flat list of numbers", (value) => isListOf(value, Number.isFinite)],
  intercept: ["a number", Number.isFinite],
  classes: ["a list of two labels", (value) => isListOf(value, isLabel) && value.length === 2],
  C: ["a positive number", isPositive],
  solver: [`one of ${SOLVERS.join(", ")}`, (value) => SOLVERS.includes(value as string)],
  penalty: ['"l2"', (value) => typeof value === "string"],
  l1_ratio: ["a number or null", (value) => value === null || Number.isFinite(value)],
  fit_intercept: ["true or false", (value) => typeof value === "boolean"],
  intercept_scaling: ["a positive number", isPositive],
  class_weight: [
    'null, "balanced" or two positive numbers',
    (value) => value === null || value === "balanced" || (isListOf(value, isPositive) && value.length === 2),
  ],
  threshold: ["a number strictly between 0 and 1", (value) => isPositive(value) && (value as number) < 1],
  tol: ["a number, 0 or more", (value) => value === 0 || isPositive(value)],
  converged: ["true or false", (value) => typeof value === "boolean"],
};

/** Refuses a description that is malformed, or of a model that flipset's objective cannot be. */
export function checkDeployed(value: unknown, name: string): Deployed {
  const malformed = (fault: string) =>
    new InputError("bad-value", `${name} ${fault}. Write it with the snippet in docs/guide/deployed.md.`);
  if (!isRow(value)) throw malformed(`holds ${shown(value)}, not a model's settings`);
  const reason = whyNotReproducible(value);
  if (reason) throw new InputError("not-reproducible", `${name} cannot be reproduced: ${reason}.`);
  const absent = REQUIRED.find((field) => value[field] === undefined);
  if (absent) throw malformed(`has no "${absent}"`);
  for (const [field, given] of Object.entries(value)) {
    if (!Object.hasOwn(FIELDS, field)) throw malformed(`has the unknown field ${shown(field)}`);
    const [expected, accepts] = FIELDS[field as keyof Deployed];
    if (given !== undefined && !accepts(given)) throw malformed(`has ${shown(given)} as "${field}", not ${expected}`);
  }
  return value as unknown as Deployed;
}

function whyNotReproducible(model: Partial<Record<keyof Deployed, unknown>>): string | undefined {
  // From scikit-learn 1.8 the penalty is "deprecated", and l1_ratio alone says which it is.
  const byRatio = [undefined, "deprecated", "elasticnet"].includes(model.penalty as string);
  if (model.penalty === "l1" || (byRatio && isPositive(model.l1_ratio))) {
    return "its penalty is L1 or elastic net, and flipset retrains with L2 only. Refit it with an L2 penalty";
  }
  if (model.penalty === null || model.penalty === "none" || model.C === Number.POSITIVE_INFINITY) {
    return "it has no penalty, so it may have no single optimum. Refit it with a finite C";
  }
  if (!byRatio && model.penalty !== "l2") return `its penalty is ${shown(model.penalty)}. Refit it with an L2 penalty`;
  if (Array.isArray(model.classes) && model.classes.length > 2) {
    return `it has ${model.classes.length} classes, and flipset needs two. Import one class against the rest`;
  }
  if (model.fit_intercept === false) return "it has no intercept, and flipset always fits one. Refit it with one";
  if (model.solver === "liblinear" && (model.intercept_scaling ?? 1) !== 1) {
    return `its intercept_scaling is ${shown(model.intercept_scaling)}. Refit it with the default, 1`;
  }
  return undefined;
}

/** The table's spelling of the class that the deployed model calls positive. */
export function positiveOfDeployed(deployed: Deployed, classes: [string, string]): string {
  const [negative, positive] = deployed.classes.map((label) => matchLabel(label, classes));
  if (negative === undefined || positive === undefined || negative === positive) throw otherClasses(deployed, classes);
  return positive;
}

export function alignDeployed(deployed: Deployed, classes: [string, string]): AlignedDeployed {
  const isReversed = positionOfPositive(deployed, classes) === 0;
  const { coef, intercept, threshold = 0.5, class_weight: weights } = deployed;
  const [negative, positive] = isReversed ? [1, 0] : [0, 1];
  return {
    coefficients: Float64Array.from([...coef, intercept], (value) => (isReversed ? -value : value)),
    l2: 1 / deployed.C,
    threshold: isReversed ? Number((1 - threshold).toPrecision(15)) : threshold,
    classWeight: weights && weights !== "balanced" ? [weights[negative], weights[positive]] : (weights ?? undefined),
    penalizeIntercept: deployed.solver === "liblinear",
    solver: deployed.solver,
    tolerance: deployed.tol ?? 1e-4,
    converged: deployed.converged ?? true,
  };
}

function positionOfPositive(deployed: Deployed, classes: [string, string]): number {
  const matched = deployed.classes.map((label) => matchLabel(label, classes));
  if (matched.includes(classes[0]) && matched.includes(classes[1])) return matched.indexOf(classes[1]);
  // The labels were turned into 0 and 1 before training, and `positive` says which became 1.
  if (deployed.classes.every((label, at) => typeof label !== "string" && Number(label) === at)) return 1;
  throw otherClasses(deployed, classes);
}

function otherClasses(deployed: Deployed, classes: [string, string]): InputError {
  return new InputError(
    "not-reproducible",
    `The deployed model's classes are ${shown(deployed.classes)}, but the table's are ${shown(classes)}. ` +
      `Check ${option("label")}. If the labels were turned into 0 and 1, name the one that became 1 with ${option("positive")}.`,
  );
}

export function checkDeployedWidth({ coefficients }: AlignedDeployed, features: Matrix): void {
  if (coefficients.length - 1 === features.shape[1]) return;
  throw new InputError(
    "not-reproducible",
    `The deployed model has ${coefficients.length - 1} coefficients, but there are ${features.shape[1]} features. ` +
      `Give the matrix that it was trained on with ${option("matrix")}.`,
  );
}
