#!/usr/bin/env python3
"""scikit-learn's side of repair.ts, resamples.ts and verify.ts.

refit.py wrong TRAIN TEST...    fits word counts, and prints for each test file how many rows it gets wrong
refit.py resampled TASK N       prints the median seconds of N refits with Poisson weights, for each solver
refit.py tight TRAIN.json       prints the CPU seconds of a refit of word counts to verify's precision, on one thread
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import tasks
from planted import trained_on
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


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


def tight(train: str) -> float:
    rows = pd.read_json(train)
    counts = CountVectorizer(dtype=float).fit_transform(rows.text)
    with threadpool_limits(1):
        start = time.process_time()
        LogisticRegression(solver="newton-cg", tol=1e-11, max_iter=1000).fit(counts, rows.category)
        return time.process_time() - start


if __name__ == "__main__":
    print(json.dumps({"wrong": wrong, "resampled": resampled, "tight": tight}[sys.argv[1]](*sys.argv[2:])))
