import { InputError } from "../base/errors.js";
import { badOption, option } from "../base/options.js";
import { chooseRoles, readWeights } from "../fit/columns.js";
import { compareWithDeployed } from "../fit/deployed.js";
import {
  type AlignedDeployed,
  alignDeployed,
  checkDeployed,
  checkDeployedWidth,
  positiveOfDeployed,
} from "../fit/deployed-settings.js";
import { likeliestReading } from "../fit/deployed-stopping.js";
import { fitFeatures } from "../fit/features.js";
import { metricsOf, metricsOfOutcomes, regressionMetrics } from "../fit/metrics.js";
import { checkFitOptions, type FitOptions, notMissingOf } from "../fit/options.js";
import { checkTrainerThreshold, withTrainer } from "../fit/trainer.js";
import { bestF1Threshold } from "../goal/tuned-threshold.js";
import { type Arrays, arraysOf, withHashes } from "../model/manifest.js";
import { Model, type RegressionModel } from "../model/model.js";
import { packCells, packStrings } from "../model/packed-cells.js";
import type { ModelSummary } from "../model/summary.js";
import { SIDES } from "../record/classes.js";
import { balancedWeights, classTotals, type Problem, probabilities, rowLogits, taskOf } from "../solver/problem.js";
import { train } from "../solver/train.js";
import { fileWarnings, readIds } from "../table/ids.js";
import { readLabels } from "../table/labels.js";
import { readMeasurements } from "../table/measurements.js";
import { checkTable, type Table } from "../table/table.js";
import { inLabelUnits, unitsOf } from "../task/regression.js";

/** The metrics of a trainer's model, until the trainer has been run. */
const UNMEASURED = { accuracy: 0, f1: 0, auc: 0 };

/**
 * Trains an L2 logistic regression on the rows, a softmax one if they have more than two labels, or with `trainer` the
 * user's own model. With `regression` it is least squares. `model.summary` says how they were read.
 */
export function fit(rows: Table, options: FitOptions & { regression: true }): Promise<RegressionModel>;
export function fit(rows: Table, options?: FitOptions): Promise<Model>;
export async function fit(rows: Table, options: FitOptions = {}): Promise<Model> {
  checkFitOptions(options);
  options.signal?.throwIfAborted();
  const { chosen, labels, classes, notes, warnings, ids, weights, stated } = readRows(rows, options);
  const { trainer, regression } = options;
  const totals = regression ? [1, 1] : classTotals({ labels, weights }, classes);
  if (trainer) checkTrainerThreshold(options, classes);
  if (classes.length > 2 && options.threshold !== undefined) {
    throw badOption(
      `${option("threshold")} is for two classes, and of these ${classes.length} the likeliest wins. ` +
        `Leave it out, or set one label against the rest with ${option("positive")}.`,
    );
  }
  // Packed before anything is awaited, so that the model holds the rows as they were at the call.
  const packedIds = packStrings(ids.length, (row) => ids[row]);
  const cells = packCells(rows, chosen.columns);

  const featured = await fitFeatures(rows, chosen, labels, options);
  const { features, recipe } = featured;
  if (stated) checkDeployedWidth(stated, features);
  options.signal?.throwIfAborted();

  const builtIn = trainer
    ? undefined
    : (regression ? trainRegression : trainClassifier)({ features, labels, weights }, options, stated, totals);
  const description = {
    format: regression ? 3 : builtIn && classes.length <= 2 ? 1 : 2,
    shape: features.shape,
    classes,
    settings: builtIn?.settings ?? {
      ...settingsOf(options, undefined, totals),
      threshold: Number(options.threshold ?? 0.5),
      ...(regression && regressionSettings(options)),
      trainer: true as const,
    },
    columns: [...chosen.columns],
    roles: chosen.roles,
    recipe,
    summary: {
      metrics: builtIn?.metrics ?? UNMEASURED,
      notes: [...(rows.source?.notes ?? []), ...notes, ...featured.notes, ...(builtIn?.deployed?.notes ?? [])],
      ...(recipe.kind === "table" && !trainer && { matchesSpellings: true as const }),
      ...(builtIn && options.threshold === "f1" && { tunedThreshold: true as const }),
      ...(rows.source?.layout && { layout: rows.source.layout }),
      ...(builtIn?.comparison && { deployed: builtIn.comparison.distance }),
    },
    // Under a trainer, flipset's own features serve only the surrogate model, so advice on them would mislead.
    warnings: [
      ...fileWarnings(rows, chosen.roles.id),
      ...warnings,
      ...(builtIn ? featured.warnings : []),
      ...(builtIn?.comparison?.warnings ?? []),
    ],
  } as const;
  const arrays: Arrays = {
    ...arraysOf(features),
    ...{ labels, weights, ids: packedIds.bytes, id_lengths: packedIds.lengths },
    ...cells,
    coefficients: builtIn?.coefficients,
    deployed_coefficients: builtIn?.deployed?.coefficients,
  };
  const model = Model.of(await withHashes(description, arrays), arrays, options.vectors ?? options.encoder);
  return trainer ? withTrainer(model, trainer, options) : model;
}

type Data = Pick<Problem, "features" | "labels" | "weights">;

const regressionSettings = ({ threshold }: FitOptions) =>
  ({ threshold: threshold === undefined ? null : Number(threshold), regression: true }) as const;

function trainRegression(data: Data, options: FitOptions) {
  const settings = { ...settingsOf(options, undefined, [1, 1]), ...regressionSettings(options) };
  const units = unitsOf(data.labels, data.weights);
  const problem = { ...data, classWeights: settings.classWeights, l2: settings.l2, penalizeIntercept: false, units };
  const [coefficients, { predict }] = [train(problem), taskOf(problem)];
  const outcomes = Array.from(data.labels, (_, row) =>
    predict(rowLogits(data.features, row, coefficients), Number.NaN),
  );
  const metrics = regressionMetrics(data, outcomes);
  return {
    settings,
    metrics,
    coefficients: inLabelUnits(coefficients, units),
    deployed: undefined,
    comparison: undefined,
  };
}

function trainClassifier(
  data: Data,
  options: FitOptions,
  stated: AlignedDeployed | undefined,
  totals: readonly number[],
) {
  const problemOf = (reading?: AlignedDeployed): Problem => {
    const { l2, classWeights, penalizeIntercept } = settingsOf(options, reading, totals);
    return { ...data, classWeights, l2, penalizeIntercept };
  };
  const deployed = stated && likeliestReading(stated, data.labels, problemOf);
  const settings = settingsOf(options, deployed, totals);
  const problem = problemOf(deployed);
  const coefficients = train(problem);
  const { threshold, metrics } = thresholdAndMetrics(problem, coefficients, settings.threshold);
  const comparison = deployed && compareWithDeployed(problem, coefficients, threshold, deployed);
  const softmax = totals.length > 2 && ({ softmax: true } as const);
  return { settings: { ...settings, threshold, ...softmax }, metrics, coefficients, deployed, comparison };
}

function thresholdAndMetrics(problem: Problem, coefficients: Float64Array, asked: number | "f1") {
  const { features, labels, weights } = problem;
  const { loss, predict } = taskOf(problem);
  if (loss.width > 1) {
    const outcomes = Array.from(labels, (_, row) => predict(rowLogits(features, row, coefficients), 0.5));
    return { threshold: 0.5, metrics: metricsOfOutcomes(problem, outcomes) };
  }
  const scored = { labels, weights, probabilities: probabilities(features, coefficients) };
  const threshold = asked === "f1" ? bestF1Threshold(scored) : asked;
  return { threshold, metrics: metricsOf(scored, threshold) };
}

function readRows(rows: Table, options: FitOptions) {
  checkTable(rows, "training rows");
  if (rows.length === 0) {
    const wanted = options.regression ? "rows to learn from" : "rows of both classes";
    throw new InputError("bad-labels", `${rows.source?.name ?? "The table"} has no rows. Give ${wanted}.`);
  }
  const chosen = chooseRoles(rows, options);
  const { label, id, weight } = chosen.roles;
  if (options.regression) {
    const weights = readWeights(rows, weight);
    const labels = readMeasurements(rows, label, weights);
    return {
      chosen,
      labels,
      classes: SIDES,
      notes: [],
      warnings: [],
      ids: readIds(rows, id),
      weights,
      stated: undefined,
    };
  }
  const imported = options.deployed && checkDeployed(options.deployed, "The deployed model");
  const asked = options.positive === undefined ? undefined : String(options.positive);
  const notMissing = notMissingOf(options);
  const labelsWith = (positive?: string) => readLabels(rows, label, positive, notMissing);
  const read = labelsWith(imported ? positiveOfDeployed(imported, asked, () => labelsWith().classes) : asked);
  const stated = imported && alignDeployed(imported, read.classes);
  return { chosen, ...read, ids: readIds(rows, id), weights: readWeights(rows, weight), stated };
}

function settingsOf(options: FitOptions, deployed: AlignedDeployed | undefined, totals: readonly number[]) {
  const asked = deployed?.classWeight ?? options.classWeight;
  const classWeights = asked === "balanced" ? balancedWeights(totals) : (asked ?? totals.map(() => 1));
  return {
    l2: deployed?.l2 ?? options.l2 ?? 1 / (options.C ?? 1),
    threshold: options.threshold ?? deployed?.threshold ?? 0.5,
    classWeight: asked === undefined ? "none" : asked === "balanced" ? "balanced" : "fixed",
    classWeights: classWeights as ModelSummary["settings"]["classWeights"],
    penalizeIntercept: deployed?.penalizeIntercept ?? options.penalizeIntercept ?? false,
  } as const;
}
