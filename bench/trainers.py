#!/usr/bin/env python3
"""Runs models as teams deploy them through the Python package, and checks each flip by a plain refit.

    FLIPSET_DATA=data PYTHONPATH=python bench/trainers.py german-forest --queries 5

Exits 1 if a reported flip does not hold.
"""

import argparse
import json
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import flipset
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from tasks import DATA

NAMES = ("spam-balanced", "sst2-svm", "german-boosted", "german-forest", "german-network")


@dataclass(frozen=True)
class Deployment:
    estimator: BaseEstimator
    rows: pd.DataFrame | pd.Series
    labels: pd.Series
    queries: pd.DataFrame | pd.Series

    def without(self, removed) -> BaseEstimator:
        keep = ~np.isin(np.arange(len(self.labels)), removed)
        return clone(self.estimator).fit(self.rows[keep], self.labels[keep])


def on_table(model) -> BaseEstimator:
    numbers = (StandardScaler(), make_column_selector(dtype_include="number"))
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer(numbers, remainder=categories), model)


def named(name: str) -> Deployment:
    if name == "spam-balanced":
        lines = (DATA / "sms-spam/SMSSpamCollection").read_text(encoding="utf-8").splitlines()
        mail = pd.DataFrame([line.split("\t", 1) for line in lines], columns=["label", "text"])
        train, test = mail[:4000], mail[4000:]
        estimator = make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight="balanced"))
        flagged = clone(estimator).fit(train.text, train.label).predict(test.text) == "spam"
        return Deployment(estimator, train.text, train.label, test.text[flagged])
    if name == "sst2-svm":
        train, test = (pd.read_csv(DATA / "sst2" / file, keep_default_na=False) for file in ("train.csv", "test.csv"))
        return Deployment(make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)), train.text, train.label, test.text)

    if name == "german-boosted":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(num_leaves=15, n_jobs=1, verbose=-1)
    elif name == "german-forest":
        model = RandomForestClassifier(min_samples_leaf=2, random_state=0)
    else:
        model = MLPClassifier((32,), alpha=1, learning_rate_init=0.005, max_iter=40, random_state=0)
    loans = pd.read_csv(DATA / "german/german.csv")
    labels = loans.pop("credit_risk")
    return Deployment(on_table(model), loans[:800], labels[:800], loans[800:])


def refuted(task: Deployment, queries, results: pd.DataFrame) -> list:
    """The queries whose reported flip a plain refit does not show."""
    before = task.without([]).predict(queries)
    flips = [(at, rows) for at, rows in enumerate(results.rows) if results.status.iloc[at] == "flipped"]
    return [at for at, rows in flips if task.without(rows).predict(queries[at : at + 1])[0] == before[at]]


@contextmanager
def estimator_seconds(queries: int) -> Iterator[list[float]]:
    """Times each pipeline's fit and its predictions of the queries. Making the guide's features is flipset's time."""
    seconds = []

    def timed(name: str):
        method = Pipeline.__dict__[name]

        def bound(pipeline):
            call = method.__get__(pipeline, Pipeline)

            def run(rows, *others, **keywords):
                start = time.perf_counter()
                result = call(rows, *others, **keywords)
                if name == "fit" or len(rows) in (1, queries):
                    seconds.append(time.perf_counter() - start)
                return result

            return run

        return patch.object(Pipeline, name, property(bound))

    with timed("fit"), timed("predict"), timed("predict_proba"), timed("decision_function"):
        yield seconds


def measure(name: str, options: argparse.Namespace) -> bool:
    task = named(name)
    queries = task.queries[options.first : options.first + options.queries]
    with estimator_seconds(len(queries)) as seconds:
        start = time.perf_counter()
        with flipset.fit(task.estimator, task.rows, task.labels) as model:
            results = model.audit(queries, retrainings=options.retrainings, progress=sys.stderr.isatty())
        total = time.perf_counter() - start
    if options.records:
        options.records.mkdir(parents=True, exist_ok=True)
        (options.records / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in results.record))
    sizes, faults = results.k[results.status == "flipped"].astype(int), refuted(task, queries, results)
    print(
        f"{name}: {len(sizes)} of {len(results)} flipped, {len(faults)} refuted; k {np.exp(np.log(sizes).mean()):.2f} "
        f"(geometric mean); retrainings {results.retrainings.mean():.1f}, at most {results.retrainings.max()}; "
        f"{total:.1f} s, {1 - sum(seconds) / total:.0%} of it flipset's\n  k: {' '.join(map(str, results.k))}",
        flush=True,
    )
    return not faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--first", type=int, default=0, help="the position of the first query")
    parser.add_argument("--queries", type=int, default=20)
    parser.add_argument("--retrainings", type=int, default=30)
    parser.add_argument("--records", type=Path, help="a folder for each task's records")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(NAMES):
        parser.error(f"no such task: {', '.join(unknown)}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    sys.exit(not all([measure(name, arguments) for name in arguments.tasks or NAMES]))
