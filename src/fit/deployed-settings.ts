import { InputError } from "../base/errors.js";
import { option, type Rules } from "../base/options.js";
import { isRow, shown } from "../base/wording.js";
import * as z from "../base/zod.js";
import type { Matrix } from "../linalg/matrix.js";
import { balancedWeights } from "../solver/problem.js";
import { type Classes, type Labels, matchLabel } from "../table/labels.js";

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
  /** Left out, it is worked out from the coefficients. */
  readonly multi_class?: string;
  /** LogisticRegressionCV's, whose `C` and `l1_ratio` are the ones that it chose. */
  readonly refit?: boolean;
}

/** The deployed model in our terms, toward our positive class. */
export interface AlignedDeployed {
  readonly coefficients: Float64Array;
  readonly l2: number;
  readonly threshold: number;
  readonly classWeight?: "balanced" | readonly number[];
  readonly penalizeIntercept: boolean;
  readonly solver: string;
  readonly tolerance: number;
  readonly converged: boolean;
  /** Whether it may have been fitted as multinomial, with nothing to say so. */
  readonly mayBeMultinomial: boolean;
  /** What was worked out and not stated: short phrases for a person. */
  readonly notes: readonly string[];
}

const SOLVERS = ["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"];
const MULTI_CLASS = ["auto", "ovr", "multinomial", "deprecated", "warn"];

const POSITIVE = z.number().positive();
const SETTINGS = z.strictObject({
  coef: z.array(z.number()).describe("a flat list of numbers"),
  intercept: z.number().describe("a number"),
  classes: z
    .array(z.union([z.string(), z.number(), z.boolean()]))
    .length(2)
    .describe("a list of two labels"),
  C: POSITIVE.describe("a positive number"),
  solver: z.enum(SOLVERS).describe(`one of ${SOLVERS.join(", ")}`),
  penalty: z.string().optional().describe('"l2"'),
  l1_ratio: z.number().nullish().describe("a number or null"),
  fit_intercept: z.boolean().optional().describe("true or false"),
  intercept_scaling: POSITIVE.optional().describe("a positive number"),
  class_weight: z
    .union([z.literal("balanced"), z.array(POSITIVE).length(2)])
    .nullish()
    .describe('null, "balanced" or two positive numbers'),
  threshold: POSITIVE.lt(1).optional().describe("a number strictly between 0 and 1"),
  tol: z.number().min(0).optional().describe("a number, 0 or more"),
  converged: z.boolean().optional().describe("true or false"),
  multi_class: z
    .enum(MULTI_CLASS)
    .optional()
    .describe(`one of ${MULTI_CLASS.join(", ")}`),
  refit: z.boolean().optional().describe("true or false"),
} satisfies Rules<Deployed>);

/** Refuses a description that is malformed, or of a model that flipset's objective cannot be. */
export function checkDeployed(value: unknown, name: string): Deployed {
  const malformed = (fault: string) =>
    new InputError("bad-value", `${name} ${fault}. Write it with the snippet in docs/guide/deployed.md.`);
  if (!isRow(value)) throw malformed(`holds ${shown(value)}, not a model's settings`);
  const reason = whyNotReproducible(value);
  if (reason) {
    const trainer = `For any estimator as it is, use ${option("trainer")}, or flipset.fit(estimator, X, y) in Python`;
    throw new InputError(
      "not-reproducible",
      `${name} cannot be reproduced: ${reason}. ${trainer}: see docs/guide/own-training.md.`,
    );
  }
  if (value.C === undefined && value.intercept_scaling !== undefined && value.converged !== undefined) {
    throw new InputError(
      "bad-value",
      `${name} has no "C", which an earlier snippet left out for LogisticRegressionCV. ` +
        'Add the model\'s C_ as "C", or export it again with the snippet now in docs/guide/deployed.md.',
    );
  }
  const { data, error } = SETTINGS.safeParse(value);
  if (data) return data;
  const [issue] = error.issues;
  if (issue.code === "unrecognized_keys") throw malformed(`has the unknown field ${shown(issue.keys[0])}`);
  const field = issue.path[0] as keyof Deployed;
  if (value[field] === undefined) throw malformed(`has no "${field}"`);
  throw malformed(`has ${shown(value[field])} as "${field}", not ${SETTINGS.shape[field].description}`);
}

function whyNotReproducible(model: Partial<Record<keyof Deployed, unknown>>): string | undefined {
  // The first snippet exported any linear model, and always wrote `converged`. LinearSVC has no solver, and Ridge no C.
  if (
    model.converged !== undefined &&
    (model.solver === undefined || (model.C ?? model.intercept_scaling) === undefined)
  ) {
    return `it has no "${model.solver === undefined ? "solver" : "C"}", so it is not a LogisticRegression`;
  }
  if (model.refit === false) {
    return "with refit=False its coefficients are an average over folds, which no one training gives. Fit it with refit=True";
  }
  // From scikit-learn 1.8 the penalty is "deprecated", and l1_ratio alone says which it is.
  const byRatio = [undefined, "deprecated", "elasticnet"].includes(model.penalty as string);
  if (model.penalty === "l1" || (byRatio && POSITIVE.safeParse(model.l1_ratio).success)) {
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
export function positiveOfDeployed(deployed: Deployed, classes: Classes): string {
  const [negative, positive] = deployed.classes.map((label) => matchLabel(label, classes));
  if (negative === undefined || positive === undefined || negative === positive) throw otherClasses(deployed, classes);
  return positive;
}

export function alignDeployed(deployed: Deployed, classes: Classes): AlignedDeployed {
  const isReversed = positionOfPositive(deployed, classes) === 0;
  const { coef, intercept, threshold = 0.5, class_weight: weights } = deployed;
  const [negative, positive] = isReversed ? [1, 0] : [0, 1];
  const aligned: AlignedDeployed = {
    coefficients: Float64Array.from([...coef, intercept], (value) => (isReversed ? -value : value)),
    l2: 1 / deployed.C,
    threshold: isReversed ? Number((1 - threshold).toPrecision(15)) : threshold,
    classWeight: weights && weights !== "balanced" ? [weights[negative], weights[positive]] : (weights ?? undefined),
    penalizeIntercept: deployed.solver === "liblinear",
    solver: deployed.solver,
    tolerance: deployed.tol ?? 1e-4,
    converged: deployed.converged ?? true,
    mayBeMultinomial: deployed.multi_class === undefined && deployed.solver !== "liblinear",
    notes: [],
  };
  return deployed.multi_class === "multinomial" ? asMultinomial(aligned) : aligned;
}

/** Up to 1.7, scikit-learn could give two classes the vectors −w and w, and penalise both. That is one vector 2w at 2C. */
function asMultinomial(deployed: AlignedDeployed): AlignedDeployed {
  return {
    ...deployed,
    coefficients: deployed.coefficients.map((value) => 2 * value),
    l2: deployed.l2 / 2,
    notes: [...deployed.notes, "deployed model fitted as multinomial, which is the same model at twice its C"],
  };
}

/** What else the same settings mean in some version of scikit-learn. A pickle can outlive the version that fitted it. */
export function otherReadings(stated: AlignedDeployed, labels: Labels["labels"]): AlignedDeployed[] {
  const positives = labels.filter((label) => label === 1).length;
  const byRowCounts: AlignedDeployed = {
    ...stated,
    classWeight: balancedWeights([labels.length - positives, positives]),
    notes: [...stated.notes, "deployed model balanced by row counts, not by weights, as before scikit-learn 1.7"],
  };
  const others = stated.classWeight === "balanced" ? [byRowCounts] : [];
  return stated.mayBeMultinomial ? [...others, ...[stated, ...others].map(asMultinomial)] : others;
}

function positionOfPositive(deployed: Deployed, classes: Classes): number {
  const matched = deployed.classes.map((label) => matchLabel(label, classes));
  if (matched.includes(classes[0]) && matched.includes(classes[1])) return matched.indexOf(classes[1]);
  // The labels were turned into 0 and 1 before training, and `positive` says which became 1.
  if (deployed.classes.every((label, at) => typeof label !== "string" && Number(label) === at)) return 1;
  throw otherClasses(deployed, classes);
}

function otherClasses(deployed: Deployed, classes: Classes): InputError {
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
