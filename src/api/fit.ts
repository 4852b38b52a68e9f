import { InputError } from "../base/errors.js";
import { chooseRoles, readWeights } from "../fit/columns.js";
import { compareWithDeployed } from "../fit/deployed.js";
import { alignDeployed, checkDeployed, checkDeployedWidth, positiveOfDeployed } from "../fit/deployed-settings.js";
import { fitFeatures } from "../fit/features.js";
import { bestF1Threshold, metricsOf } from "../fit/metrics.js";
import { checkFitOptions, type FitOptions } from "../fit/options.js";
import { type Arrays, arraysOf, MODEL_FORMAT, withHashes } from "../model/manifest.js";
import { Model } from "../model/model.js";
import { packCells, packStrings } from "../model/packed-cells.js";
import { balancedWeights, classTotals, type Problem, probabilities } from "../solver/problem.js";
import { train } from "../solver/train.js";
import { readIds } from "../table/ids.js";
import { readLabels } from "../table/labels.js";
import { checkTable, type Table } from "../table/table.js";

/** Trains an L2 logistic regression on the rows. `model.summary` says how they were read. */
export async function fit(rows: Table, options: FitOptions = {}): Promise<Model> {
  checkFitOptions(options);
  options.signal?.throwIfAborted();
  const { chosen, labels, classes, notes, ids, weights, deployed } = readRows(rows, options);
  const settings = settingsOf(options, deployed, classTotals(labels, weights, classes));
  // Packed before anything is awaited, so that the model holds the rows as they were at the call.
  const packedIds = packStrings(ids.length, (row) => ids[row]);
  const cells = packCells(rows, chosen.columns);

  const featured = await fitFeatures(rows, chosen, labels, options);
  const { features, recipe } = featured;
  if (deployed) checkDeployedWidth(deployed, features);
  options.signal?.throwIfAborted();

  const { l2, classWeights, penalizeIntercept } = settings;
  const problem: Problem = { loss: "logistic", features, labels, weights, classWeights, l2, penalizeIntercept };
  const coefficients = train(problem);
  const scored = { probabilities: probabilities(problem, features, coefficients), labels, weights };
  const threshold = settings.threshold === "f1" ? bestF1Threshold(scored) : settings.threshold;
  const comparison = deployed && compareWithDeployed(problem, coefficients, threshold, deployed);

  const description = {
    format: MODEL_FORMAT as typeof MODEL_FORMAT,
    shape: features.shape,
    classes,
    settings: { ...settings, threshold },
    columns: [...chosen.columns],
    roles: chosen.roles,
    recipe,
    summary: {
      metrics: metricsOf(scored, threshold),
      notes: [...(rows.source?.notes ?? []), ...notes, ...featured.notes],
      ...(comparison && { deployed: comparison.distance }),
    },
    warnings: [...(rows.source?.warnings ?? []), ...featured.warnings, ...(comparison?.warnings ?? [])],
  };
  const arrays: Arrays = {
    ...arraysOf(features),
    ...{ labels, weights, ids: packedIds.bytes, id_lengths: packedIds.lengths },
    ...cells,
    coefficients,
    deployed_coefficients: deployed?.coefficients,
  };
  return Model.of(await withHashes(description, arrays), arrays, options.vectors ?? options.encoder);
}

function readRows(rows: Table, options: FitOptions) {
  checkTable(rows, "training rows");
  if (rows.length === 0) {
    throw new InputError("bad-labels", `${rows.source?.name ?? "The table"} has no rows. Give rows of both classes.`);
  }
  const chosen = chooseRoles(rows, options);
  const { label, id, weight } = chosen.roles;
  const imported = options.deployed && checkDeployed(options.deployed, "The deployed model");
  const asked = options.positive === undefined ? undefined : String(options.positive);
  const positive = asked ?? (imported && positiveOfDeployed(imported, readLabels(rows, label).classes));
  const { labels, classes, notes } = readLabels(rows, label, positive);
  const deployed = imported && alignDeployed(imported, classes);
  return { chosen, labels, classes, notes, ids: readIds(rows, id), weights: readWeights(rows, weight), deployed };
}

function settingsOf(options: FitOptions, deployed: ReturnType<typeof readRows>["deployed"], totals: [number, number]) {
  const asked = deployed?.classWeight ?? options.classWeight;
  return {
    l2: deployed?.l2 ?? options.l2 ?? 1 / (options.C ?? 1),
    threshold: options.threshold ?? deployed?.threshold ?? 0.5,
    classWeight: asked === undefined ? "none" : asked === "balanced" ? "balanced" : "fixed",
    classWeights: asked === "balanced" ? balancedWeights(totals) : (asked ?? [1, 1]),
    penalizeIntercept: deployed?.penalizeIntercept ?? options.penalizeIntercept ?? false,
  } as const;
}
