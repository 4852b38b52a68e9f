#!/usr/bin/env python3
"""The paper's figures for one dense task, with the four ways in which its released program differs from flipset.

    differences.py hate-vectors [--matrices DIR] [--l2 10] [--retrain 100]

1. Its Hessian penalises the intercept, and scales the penalty by N / (N - k) along with the remaining rows.
2. Algorithm 2 ends after a pass that drops a single row.
3. It fits with scikit-learn's default solver and tolerance.
4. It checks Algorithm 2 by removing the top k rows of Algorithm 1's ranking.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import tasks
from baseline import with_intercept
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score


class Estimator:
    def __init__(self, task, features, labels, fitted):
        self.threshold, self.design = task.threshold, with_intercept(features)
        self.residuals, self.curvature = fitted - labels, fitted * (1 - fitted)
        self.hessian = self.curvature_of(slice(None)) + task.l2 * np.eye(self.design.shape[1])

    def curvature_of(self, rows):
        return (self.design[rows].T * self.curvature[rows]) @ self.design[rows]

    def sets(self, x, probability):
        """Algorithm 2's set after each pass, and the number of passes."""
        slope = probability * (1 - probability) * (-1 if probability > self.threshold else 1)
        sets, removed, candidates = [], np.arange(0), np.arange(len(self.design))
        while True:
            direction = np.linalg.solve(self.hessian - self.curvature_of(removed), x)
            influences = slope * self.residuals * (self.design @ direction) * (1 - len(removed) / len(self.design))
            order = candidates[np.argsort(-influences[candidates], kind="stable")]
            enough = np.flatnonzero(np.cumsum(influences[order]) > abs(probability - self.threshold))
            if not len(enough):
                return sets, len(sets) + 1
            removed = order[: enough[0] + 1]
            sets.append(removed)
            if len(candidates) - len(removed) <= 1 or len(removed) == 1:
                return sets, len(sets)
            candidates = removed


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tasks.add_dense_options(parser)
    parser.add_argument("--retrain", type=int, default=0, help="check this many evenly spaced test rows")
    options = parser.parse_args()
    return tasks.dense_task(options), options.retrain


def main() -> None:
    task, checks = parse_options()
    warnings.simplefilter("ignore", ConvergenceWarning)
    features, labels, queries = task.arrays()
    model = LogisticRegression(C=1 / task.l2).fit(features, labels)
    fitted, before = (model.predict_proba(rows)[:, 1] for rows in (features, queries))
    truth, positive = pd.read_csv(task.test).label, before > task.threshold
    print(f"mean length of a row {np.linalg.norm(features, axis=1).mean():.1f}, {model.n_iter_[0]} iterations")
    scores = np.mean(positive == truth), f1_score(truth, positive), roc_auc_score(truth, before)
    print("accuracy {:.3f}, F1 {:.3f}, AUC {:.3f}".format(*scores))

    estimator = Estimator(task, features, labels, fitted)
    results = [estimator.sets(x, probability) for x, probability in zip(with_intercept(queries), before, strict=True)]
    found = [sets for sets, _ in results if sets]
    first, last = (np.mean([len(sets[at]) for sets in found]) for at in (0, -1))
    passes = np.mean([count for _, count in results])
    print(f"found {len(found) / len(results):.1%}, mean k {first:.0f} then {last:.0f}, {passes:.2f} passes")

    def flips(index):
        sets, _ = results[index]
        kept = np.setdiff1d(np.arange(len(labels)), sets[0][: len(sets[-1])])
        after = model.fit(features[kept], labels[kept]).predict_proba(queries[[index]])[0, 1]
        return (after > task.threshold) != positive[index]

    checked = [flips(index) for index in np.linspace(0, len(results) - 1, checks, dtype=int) if results[index][0]]
    if checked:
        print(f"{sum(checked)} of {len(checked)} sets flipped")


if __name__ == "__main__":
    main()
