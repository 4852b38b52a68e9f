#!/usr/bin/env python3
"""scikit-learn's side of repair.ts and resamples.ts.

refit.py wrong TRAIN TEST...    fits word counts, and prints for each test file how many rows it gets wrong
refit.py resampled TASK N       prints the median seconds of N refits with Poisson weights, for each solver
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import tasks
from planted import trained_on
from sklearn.linear_model import LogisticRegression


def wrong(train: str, *tests: str) -> list[int]:
    training, *others = (pd.read_csv(path, keep_default_na=False) for path in (train, *tests))
    model = trained_on(training)
    return [int((model.predict(rows.text) != rows.label).sum()) for rows in others]


def resampled(name: str, count: str) -> dict[str, float]:
    task = tasks.named(name)
    features, labels, queries = task.arrays()

    def seconds(solver: str, seed: int) -> float:
        weights = np.random.default_rng(seed).poisson(size=len(labels))
        start = time.perf_counter()
        LogisticRegression(C=1 / task.l2, solver=solver, max_iter=1000).fit(features, labels, weights).predict(queries)
        return time.perf_counter() - start

    return {each: np.median([seconds(each, seed) for seed in range(int(count))]) for each in ("lbfgs", "newton-cg")}


if __name__ == "__main__":
    print(json.dumps({"wrong": wrong, "resampled": resampled}[sys.argv[1]](*sys.argv[2:])))
