import { InputError } from "../base/errors.js";
import { badOption, option, type Rules } from "../base/options.js";
import { counted, isRow, shown } from "../base/wording.js";
import * as z from "../base/zod.js";
import type { Matrix } from "../linalg/matrix.js";
import { balancedWeights, type Problem } from "../solver/problem.js";
import { type Classes, matchLabel } from "../table/labels.js";

type Label = string | number | boolean;

/** A fitted scikit-learn LogisticRegression, under scikit-learn's names. docs/guide/deployed.md shows how to write it. */
export interface Deployed {
  /** One a feature, toward `classes[1]`. More than two classes have such a list each, and an intercept each. */
  readonly coef: readonly number[] | readonly (readonly number[])[];
  readonly intercept: number | readonly number[];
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

/** The deployed model in our terms, toward our positive class or in the order of our classes. */
export interface AlignedDeployed {
  readonly coefficients: Float64Array;
  readonly features: number;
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
const NUMBERS = z.array(z.number());
const SETTINGS = z.strictObject({
  coef: z.union([NUMBERS, z.array(NUMBERS)]).describe("a list of numbers, or such a list for each class"),
  intercept: z.union([z.number(), NUMBERS]).describe("a number, or one for each class"),
  classes: z
    .array(z.union([z.string(), z.number(), z.boolean()]))
    .min(2)
    .describe("a list of two labels or more"),
  C: POSITIVE.describe("a positive number"),
  solver: z.enum(SOLVERS).describe(`one of ${SOLVERS.join(", ")}`),
  penalty: z.string().optional().describe('"l2"'),
  l1_ratio: z.number().nullish().describe("a number or null"),
  fit_intercept: z.boolean().optional().describe("true or false"),
  intercept_scaling: POSITIVE.optional().describe("a positive number"),
  class_weight: z
    .union([z.literal("balanced"), z.array(POSITIVE)])
    .nullish()
    .describe('null, "balanced" or a positive number for each class'),
  threshold: POSITIVE.lt(1).optional().describe("a number strictly between 0 and 1"),
  tol: z.number().min(0).optional().describe("a number, 0 or more"),
  converged: z.boolean().optional().describe("true or false"),
  multi_class: z
    .enum(MULTI_CLASS)
    .optional()
    .describe(`one of ${MULTI_CLASS.join(", ")}`),
  refit: z.boolean().optional().describe("true or false"),
} satisfies Rules<Deployed>);

export const useTrainer = (): string =>
  `For any estimator as it is, use ${option("trainer")}, or flipset.fit(estimator, X, y) in Python: see docs/guide/own-training.md`;

/** Refuses a description that is malformed, or of a model that flipset's objective cannot be. */
export function checkDeployed(value: unknown, name: string): Deployed {
  const malformed = (fault: string) =>
    new InputError("bad-value", `${name} ${fault}. Write it with the snippet in docs/guide/deployed.md.`);
  if (!isRow(value)) throw malformed(`holds ${shown(value)}, not a model's settings`);
  const reason = whyNotReproducible(value);
  if (reason) {
    throw new InputError("not-reproducible", `${name} cannot be reproduced: ${reason}. ${useTrainer()}.`);
  }
  if (value.C === undefined && value.intercept_scaling !== undefined && value.converged !== undefined) {
    throw new InputError(
      "bad-value",
      `${name} has no "C", which an earlier snippet left out for LogisticRegressionCV. ` +
        'Add the model\'s C_ as "C", or export it again with the snippet now in docs/guide/deployed.md.',
    );
  }
  const { data, error } = SETTINGS.safeParse(value);
  if (data) {
    const fault = whyMisshapen(data);
    if (fault) throw malformed(fault);
    return data;
  }
  const [issue] = error.issues;
  if (issue.code === "unrecognized_keys") throw malformed(`has the unknown field ${shown(issue.keys[0])}`);
  const field = issue.path[0] as keyof Deployed;
  if (value[field] === undefined) throw malformed(`has no "${field}"`);
  throw malformed(`has ${shown(value[field])} as "${field}", not ${SETTINGS.shape[field].description}`);
}

const rowsOf = ({ coef }: Deployed) => (Array.isArray(coef[0]) ? coef : [coef]) as readonly (readonly number[])[];

function whyMisshapen(deployed: Deployed): string | undefined {
  const { classes, class_weight: weights } = deployed;
  const [rows, intercepts] = [rowsOf(deployed), [deployed.intercept].flat()];
  const logits = classes.length > 2 ? classes.length : 1;
  const but = `has ${classes.length} classes, but`;
  if (rows.length !== logits) return `${but} ${counted(rows.length, "list")} of coefficients`;
  if (intercepts.length !== logits) return `${but} ${counted(intercepts.length, "intercept")}`;
  if (Array.isArray(weights) && weights.length !== classes.length) return `${but} ${shown(weights)} as "class_weight"`;
  return rows.some(({ length }) => length !== rows[0].length)
    ? "has lists of coefficients of unequal length"
    : undefined;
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
    // "warn" was the default of scikit-learn 0.20 and 0.21, where it meant "ovr".
    if (model.solver === "liblinear" || model.multi_class === "ovr" || model.multi_class === "warn") {
      const how = model.solver === "liblinear" ? "liblinear fitted it" : "it was fitted";
      return `${how} one-vs-rest, as ${model.classes.length} separate models, and flipset retrains one softmax model`;
    }
    if ((model.threshold ?? 0.5) !== 0.5)
      return `it has a threshold, and of ${model.classes.length} classes flipset takes the likeliest`;
  }
  if (model.fit_intercept === false) return "it has no intercept, and flipset always fits one. Refit it with one";
  if (model.solver === "liblinear" && (model.intercept_scaling ?? 1) !== 1) {
    return `its intercept_scaling is ${shown(model.intercept_scaling)}. Refit it with the default, 1`;
  }
  return undefined;
}

/** The label to read as positive: the one asked for, or else the table's spelling of the deployed model's. */
export function positiveOfDeployed(deployed: Deployed, asked: string | undefined, tableClasses: () => Classes) {
  if (deployed.classes.length > 2) {
    if (asked === undefined) return undefined;
    throw badOption(
      `${option("positive")} sets one label against the rest, but the deployed model chooses among ${deployed.classes.length}. Leave it out.`,
    );
  }
  if (asked !== undefined) return asked;
  const classes = tableClasses();
  const [negative, positive] = deployed.classes.map((label) => matchLabel(label, classes));
  if (classes.length > 2 || negative === undefined || positive === undefined || negative === positive)
    throw otherClasses(deployed, classes);
  return positive;
}

export function alignDeployed(deployed: Deployed, classes: Classes): AlignedDeployed {
  const positions = positionsOf(deployed, classes);
  const { threshold = 0.5, class_weight: weights } = deployed;
  const intercepts = [deployed.intercept].flat();
  const logits = rowsOf(deployed).map((row, at) => [...row, intercepts[at]]);
  const isBinary = logits.length === 1;
  const isReversed = isBinary && positions[1] === 0;
  const coefficients = isBinary ? logits[0] : positions.flatMap((at) => logits[at]);
  const aligned: AlignedDeployed = {
    coefficients: Float64Array.from(coefficients, (value) => (isReversed ? -value : value)),
    features: logits[0].length - 1,
    l2: 1 / deployed.C,
    threshold: isReversed ? Number((1 - threshold).toPrecision(15)) : threshold,
    classWeight: weights && weights !== "balanced" ? positions.map((at) => weights[at]) : (weights ?? undefined),
    penalizeIntercept: deployed.solver === "liblinear",
    solver: deployed.solver,
    tolerance: deployed.tol ?? 1e-4,
    converged: deployed.converged ?? true,
    mayBeMultinomial: isBinary && deployed.multi_class === undefined && deployed.solver !== "liblinear",
    notes: [],
  };
  return isBinary && deployed.multi_class === "multinomial" ? asMultinomial(aligned) : aligned;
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
export function otherReadings(stated: AlignedDeployed, labels: Problem["labels"]): AlignedDeployed[] {
  const counts: number[] = [];
  for (const label of labels) counts[label] = (counts[label] ?? 0) + 1;
  const byRowCounts: AlignedDeployed = {
    ...stated,
    classWeight: balancedWeights(counts),
    notes: [...stated.notes, "deployed model balanced by row counts, not by weights, as before scikit-learn 1.7"],
  };
  const others = stated.classWeight === "balanced" ? [byRowCounts] : [];
  return stated.mayBeMultinomial ? [...others, ...[stated, ...others].map(asMultinomial)] : others;
}

/** Where each of our classes stands among the deployed model's. */
function positionsOf(deployed: Deployed, classes: Classes): number[] {
  if (deployed.classes.length !== classes.length) throw otherClasses(deployed, classes);
  const matched = deployed.classes.map((label) => matchLabel(label, classes));
  if (classes.every((label) => matched.includes(label))) return classes.map((label) => matched.indexOf(label));
  if (!deployed.classes.every((label, at) => typeof label !== "string" && Number(label) === at))
    throw otherClasses(deployed, classes);
  // The labels were numbered before training. Of two, `positive` says which became 1, and of more LabelEncoder's order.
  const inOurOrder = classes.length === 2 || classes.every((label) => Number.isFinite(Number(label)));
  const numbered = inOurOrder ? classes : classes.toSorted();
  return classes.map((label) => numbered.indexOf(label));
}

function otherClasses(deployed: Deployed, classes: Classes): InputError {
  const wayOut =
    deployed.classes.length > 2
      ? "Give the labels that it was trained on"
      : `If the labels were turned into 0 and 1, name the one that became 1 with ${option("positive")}`;
  return new InputError(
    "not-reproducible",
    `The deployed model's classes are ${shown(deployed.classes)}, but the table's are ${shown(classes)}. ` +
      `Check ${option("label")}. ${wayOut}.`,
  );
}

export function checkDeployedWidth(deployed: AlignedDeployed, features: Matrix): void {
  if (deployed.features === features.shape[1]) return;
  const each = deployed.coefficients.length > deployed.features + 1 ? " a class" : "";
  throw new InputError(
    "not-reproducible",
    `The deployed model has ${deployed.features} coefficients${each}, but there are ${features.shape[1]} features. ` +
      `Give the matrix that it was trained on with ${option("matrix")}.`,
  );
}
