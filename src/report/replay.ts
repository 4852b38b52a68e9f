import { canGainTerms, isTrimmed, numberColumnsOf, wordsOf } from "../judge/refittable.js";
import { forEachInRow, isSparse, type Matrix } from "../linalg/matrix.js";
import type { Model } from "../model/model.js";
import { editOfRecord } from "../query/records.js";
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

/** The same for a regression. With no penalty, NumPy gives the least-norm solution. */
function leastSquares({ problem: { l2, features } }: Model, { before, after }: FlipRecord): string[] {
  const [rows, expected] = [
    'y = m["labels"]; w = m["weights"]; w[remove] = 0',
    (after ?? before).value?.toPrecision(8),
  ];
  if (l2 > 0) {
    const fit = `fit = Ridge(alpha=${l2}, tol=1e-12, max_iter=100000)`;
    return [
      "from sklearn.linear_model import Ridge",
      rows,
      fit,
      `print(fit.fit(X, y, sample_weight=w).predict(x)[0])  # ${expected}`,
    ];
  }
  return [
    rows,
    `${isSparse(features) ? "X = X.toarray(); " : ""}mx, my = np.average(X, 0, w), np.average(y, 0, w)`,
    "b = np.linalg.lstsq((X - mx) * w[:, None] ** 0.5, (y - my) * w**0.5, rcond=None)[0]",
    `print((x[0] - mx) @ b + my)  # ${expected}`,
  ];
}

/** The lines that fit the features again to the rows that are `kept`. The query is the last row of X meanwhile. */
function refitting({ recipe, problem }: Model): string[] {
  const [words, numbers] = [wordsOf(recipe), numberColumnsOf(recipe)];
  const sparse = isSparse(problem.features);
  const lines = [];
  if (numbers.length > 0) {
    const flags = numbers.map(({ column, flag = "None" }) => `${column}: ${flag}`);
    const cells = (column: string): string => `X[:, ${column}]${sparse ? ".toarray().ravel()" : ""}`;
    lines.push(
      `for j, flag in {${flags.join(", ")}}.items():  # each number column, and its flag for missing cells`,
      `    v = ${cells("j")}; known = np.ones(len(v), bool) if flag is None else ${cells("flag")} == 0`,
      "    known[-1] &= j not in missing; rest = v[known & kept]",
      "    X[:, [j]] = (known * (v - rest.mean()) / rest.std() if len(set(rest)) > 1 else 0 * v)[:, None]",
    );
  }
  if (words && (words.idf || isTrimmed(words))) {
    const first = problem.features.shape[1] - words.vocabulary.length;
    lines.push(
      "X = X.tocsr(); df = lambda rows: (X[rows] != 0).sum(0).A1",
      `factors = (df(kept) >= ${words.minDf}) | (np.arange(X.shape[1]) < ${first})`,
    );
    if (words.idf) {
      lines.push(
        "idf = lambda rows: np.log((1 + len(rows)) / (1 + df(rows))) + 1",
        "X = normalize(X.multiply(factors * idf(np.flatnonzero(kept)) / idf(np.arange(len(kept) - 1))).tocsr())",
      );
    } else lines.push("X = X.multiply(factors)");
  }
  if (lines.length === 0) return [];
  return [
    `X = ${sparse ? 'scipy.sparse.vstack([X, x], "lil")' : "np.vstack([X, x])"}`,
    "kept = np.ones(X.shape[0], bool); kept[remove + [-1]] = False",
    ...lines,
    sparse ? "X = X.tocsr(); X, x = X[:-1], X[-1].toarray()" : "X, x = X[:-1], X[-1:]",
  ];
}

/** The model file has no column for a term that a removal lets into the vocabulary. */
export function canReplay({ recipe }: Model, { settings }: FlipRecord): boolean {
  const words = wordsOf(recipe);
  return !(settings.rebuildFeatures && words && canGainTerms(words));
}

/** A Python script that repeats the retraining in scikit-learn, from the model file alone. */
export function replayScript(model: Model, record: FlipRecord, query: Matrix, modelFile: string): Replay {
  const { features, l2, penalizeIntercept, classWeights } = model.problem;
  const { remove, relabel, to } = editOfRecord(model, record);
  const sparse = isSparse(features);
  const entries: string[] = [];
  forEachInRow(query, 0, (column, value) => {
    if (value !== 0) entries.push(`${column}: ${value}`);
  });
  const lists = { remove, relabel, ...(to && { to: relabel.map((row) => to[row]) }) };
  const values = Object.values(lists).map((list) => `[${list.join(", ")}]`);
  const data = [`${Object.keys(lists).join(", ")} = ${values.join(", ")}`, `query = {${entries.join(", ")}}`];
  const { rebuildFeatures } = record.settings;
  const refit = rebuildFeatures && remove.length > 0 ? refitting(model) : [];
  const missing = numberColumnsOf(model.recipe).filter(({ name }) => record.query.values?.[name] === null);

  const stack = sparse ? "scipy.sparse.hstack" : "np.hstack";
  const rebalanced = rebuildFeatures && model.summary.settings.classWeight === "balanced";
  const balanced = !rebalanced && classWeights.some((weight) => weight !== 1);
  // newton-cholesky forms the whole Hessian, and copes best with unscaled columns.
  const solver = sparse || features.shape[1] * lossOf(model.problem).width > 2000 ? "newton-cg" : "newton-cholesky";
  const settings = `C=${1 / l2}, ${penalizeIntercept ? "fit_intercept=False, " : ""}solver="${solver}"`;
  const isRegression = model.summary.settings.regression === true;
  const code: (string | false | undefined)[] = [
    `import numpy as np${sparse ? ", scipy.sparse" : ""}`,
    !isRegression && "from sklearn.linear_model import LogisticRegression",
    refit.length > 0 && model.recipe.kind === "tfidf" && "from sklearn.preprocessing import normalize",
    `m = np.load(${inertJson(modelFile)})`,
    sparse
      ? `X = scipy.sparse.csr_matrix((m["data"], m["indices"], m["indptr"]), (${features.shape.join(", ")}), float)`
      : 'X = m["data"].astype(float)',
    "x = np.array([[query.get(j, 0.0) for j in range(X.shape[1])]])",
    refit.length > 0 &&
      model.recipe.kind === "table" &&
      `missing = [${missing.map(({ column }) => column).join(", ")}]`,
    ...refit,
  ];
  if (isRegression)
    return { data: data.join("\n"), code: [...code, ...leastSquares(model, record)].filter(Boolean).join("\n") };
  code.push(
    penalizeIntercept && `X, x = ${stack}([X, np.ones((X.shape[0], 1))]), np.c_[x, 1]  # the intercept is penalised`,
    `y = m["labels"].astype(int); y[relabel] = ${to ? "to" : "1 - y[relabel]"}`,
    `w = m["weights"]${balanced ? ` * np.array([${classWeights.join(", ")}])[y]` : ""}; w[remove] = 0`,
    rebalanced && `w = w * (w.sum() / (${classWeights.length} * np.bincount(y, w)))[y]  # balanced again`,
    `fit = LogisticRegression(${settings}, tol=1e-12, max_iter=1000)`,
    ...printing(model, record.after ?? record.before),
  );
  return { data: data.join("\n"), code: code.filter(Boolean).join("\n") };
}
