import { forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import { actionsOf, editOf, newLabelsOf } from "../query/records.js";
import { standingOf } from "../record/classes.js";
import type { FlipRecord, Prediction } from "../record/record.js";
import { lossOf } from "../solver/problem.js";
import { inertJson } from "./embed.js";

export interface Replay {
  /** The lines that hold the set and the query's features, which may be very long. */
  data: string;
  code: string;
}

/** The lines that fit and print, with the figures to expect. */
function printing({ classes }: Model, after: Prediction): string[] {
  const probabilities = "fit.fit(X, y, sample_weight=w).predict_proba(x)";
  if (!after.probabilities) return [`print(${probabilities}[0, 1])  # ${after.probability?.toFixed(7)}`];
  const [{ probability = 0 }, rival] = standingOf(after, after.label);
  const winner = classes.indexOf(after.label);
  return [
    `p = ${probabilities}[0]`,
    `print(p[${winner}], p[${winner}] - np.delete(p, ${winner}).max())  # ${probability.toFixed(7)} ${(probability - rival).toFixed(7)}`,
  ];
}

/** A Python script that repeats the retraining in scikit-learn, from the model file alone. */
export function replayScript(model: Model, record: FlipRecord, query: Matrix, modelFile: string): Replay {
  const { features, l2, penalizeIntercept, classWeights } = model.problem;
  const { remove = [], relabel = [] } = editOf(record.rows, actionsOf(record));
  const sparse = isSparse(features);
  const entries: string[] = [];
  forEachInRow(query, 0, (column, value) => {
    if (value !== 0) entries.push(`${column}: ${value}`);
  });
  const to = newLabelsOf(model, record.changes);
  const lists = { remove, relabel, ...(to && { to: relabel.map((row) => to[row]) }) };
  const values = Object.values(lists).map((list) => `[${list.join(", ")}]`);
  const data = [`${Object.keys(lists).join(", ")} = ${values.join(", ")}`, `query = {${entries.join(", ")}}`];

  const stack = sparse ? "scipy.sparse.hstack" : "np.hstack";
  const balanced = classWeights.some((weight) => weight !== 1);
  // newton-cholesky forms the whole Hessian, and copes best with unscaled columns.
  const solver = sparse || features.shape[1] * lossOf(model.problem).width > 2000 ? "newton-cg" : "newton-cholesky";
  const settings = `C=${1 / l2}, ${penalizeIntercept ? "fit_intercept=False, " : ""}solver="${solver}"`;
  const code = [
    `import numpy as np${sparse ? ", scipy.sparse" : ""}`,
    "from sklearn.linear_model import LogisticRegression",
    `m = np.load(${inertJson(modelFile)})`,
    sparse
      ? `X = scipy.sparse.csr_matrix((m["data"], m["indices"], m["indptr"]), (${features.shape.join(", ")}), float)`
      : 'X = m["data"].astype(float)',
    "x = np.array([[query.get(j, 0.0) for j in range(X.shape[1])]])",
    penalizeIntercept && `X, x = ${stack}([X, np.ones((X.shape[0], 1))]), np.c_[x, 1]  # the intercept is penalised`,
    `y = m["labels"].astype(int); y[relabel] = ${to ? "to" : "1 - y[relabel]"}`,
    `w = m["weights"]${balanced ? ` * np.array([${classWeights.join(", ")}])[y]` : ""}; w[remove] = 0`,
    `fit = LogisticRegression(${settings}, tol=1e-12, max_iter=1000)`,
    ...printing(model, record.after ?? record.before),
  ];
  return { data: data.join("\n"), code: code.filter(Boolean).join("\n") };
}
