#!/usr/bin/env python3
"""Runs models as teams deploy them through the Python package, and checks each flip by a plain refit and by reruns.

    FLIPSET_DATA=data PYTHONPATH=python bench/trainers.py german-forest --queries 5

Exits 1 if a reported flip does not hold.
"""

import argparse
import inspect
import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from tasks import DATA

SMOOTH = ("spam-balanced", "sst2-svm", "adult-logistic")
NOISY = ("german-boosted", "german-forest", "german-network", "adult-xgboost", "adult-catboost", "adult-smote")
NAMES = SMOOTH + NOISY
ADULT_ROWS = 8000
COMMAND = ["node", str(Path(__file__).resolve().parents[1] / "dist/cli/main.js")]
# Seeds that flipset never uses.
RERUN_SEEDS = range(70_001, 70_011)


@dataclass(frozen=True)
class Deployment:
    estimator: BaseEstimator
    rows: pd.DataFrame | pd.Series
    labels: pd.Series
    queries: pd.DataFrame | pd.Series

    def without(self, removed) -> BaseEstimator:
        keep = ~np.isin(np.arange(len(self.labels)), removed)
        return clone(self.estimator).fit(self.rows[keep], self.labels[keep])

    def rerun(self, removed, seed: int) -> BaseEstimator:
        """With a new seed, and without a further random 1% of the rows."""
        count = len(self.labels)
        further = np.random.default_rng(seed).choice(count, count // 100, replace=False)
        seeds = {name: seed for name in self.estimator.get_params() if name.endswith(("random_state", "random_seed"))}
        return replace(self, estimator=clone(self.estimator).set_params(**seeds)).without([*removed, *further])


def on_table(model) -> BaseEstimator:
    numbers = (StandardScaler(), make_column_selector(dtype_include="number"))
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer(numbers, remainder=categories), model)


def on_adult(name: str) -> BaseEstimator:
    if name == "adult-xgboost":
        from xgboost import XGBClassifier

        return on_table(XGBClassifier(n_estimators=60, max_depth=4, subsample=0.7, colsample_bytree=0.7, n_jobs=1))
    if name == "adult-catboost":
        from catboost import CatBoostClassifier

        settings = {"random_seed": 0, "thread_count": 1, "verbose": False, "allow_writing_files": False}
        return on_table(CatBoostClassifier(iterations=60, depth=4, learning_rate=0.2, **settings))
    linear = on_table(LogisticRegression())
    if name == "adult-logistic":
        return linear
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline as with_sampler

    return with_sampler(linear[0], SMOTE(random_state=0), linear[1])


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
    if name.startswith("adult"):
        train, test = (pd.read_csv(DATA / "adult" / file, skipinitialspace=True) for file in ("train.csv", "test.csv"))
        rows, labels = train.iloc[:ADULT_ROWS, :-1], (train.iloc[:ADULT_ROWS, -1] == ">50K").astype(int)
        return Deployment(on_adult(name), rows, labels, test.iloc[:, :-1])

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


def checked(task: Deployment, queries, results: pd.DataFrame, reruns: bool) -> tuple[list[int], list[bool]]:
    """The queries whose reported flip a plain refit does not show, and whether each rerun of each flip shows it."""
    before = task.without([]).predict(queries)
    flips = [(at, rows) for at, rows in enumerate(results.rows) if results.status.iloc[at] == "flipped"]

    def differs(model: BaseEstimator, at: int) -> bool:
        return model.predict(queries[at : at + 1])[0] != before[at]

    refuted = [at for at, rows in flips if not differs(task.without(rows), at)]
    return refuted, [differs(task.rerun(rows, seed), at) for at, rows in flips for seed in RERUN_SEEDS if reruns]


@contextmanager
def timed_calls(pipeline: type, queries: int) -> Iterator[dict[str, list[float]]]:
    """Times each fit, and each prediction of the queries. Making the surrogate's features is flipset's time."""
    seconds = defaultdict(list)

    def timed(name: str):
        method = inspect.getattr_static(pipeline, name)

        def bound(fitted):
            call = method.__get__(fitted, pipeline)

            def run(rows, *others, **keywords):
                start = time.perf_counter()
                result = call(rows, *others, **keywords)
                if name == "fit" or len(rows) in (1, queries):
                    seconds[name].append(time.perf_counter() - start)
                return result

            return run

        return patch.object(pipeline, name, property(bound))

    with timed("fit"), timed("predict"), timed("predict_proba"), timed("decision_function"):
        yield seconds


def by_command(task: Deployment, queries: pd.DataFrame) -> str:
    """The same question put to the built-in model, from `fit` to the end of the audit."""
    with tempfile.TemporaryDirectory() as folder:
        task.rows.assign(label=task.labels).to_csv(f"{folder}/train.csv", index=False)
        queries.to_csv(f"{folder}/test.csv", index=False)
        start = time.perf_counter()
        for words in ("fit train.csv -o model.flipset", "audit model.flipset test.csv -o results.jsonl"):
            subprocess.run([*COMMAND, *words.split()], cwd=folder, check=True, capture_output=True)
        seconds, sizes = time.perf_counter() - start, pd.read_json(f"{folder}/results.jsonl", lines=True).k
    return f"  the command: k {np.exp(np.log(sizes).mean()):.2f}, {seconds:.1f} s"


def measure(name: str, options: argparse.Namespace) -> bool:
    task = named(name)
    queries = task.queries[options.first : options.first + options.queries]
    with timed_calls(type(task.estimator), len(queries)) as seconds:
        start = time.perf_counter()
        with flipset.fit(task.estimator, task.rows, task.labels) as model:
            results = model.audit(queries, retrainings=options.retrainings, controls=options.controls, progress=False)
        total = time.perf_counter() - start
    if options.records:
        options.records.mkdir(parents=True, exist_ok=True)
        (options.records / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in results.record))
    sizes = results.k[results.status == "flipped"].astype(int)
    refuted, held = checked(task, queries, results, reruns=name in NOISY and not options.no_reruns)
    fits, own = seconds["fit"], total - sum(map(sum, seconds.values()))
    print(
        f"{name}: {len(sizes)} of {len(results)} flipped, {len(refuted)} refuted"
        + (f", held in {np.mean(held):.1%} of reruns" if held else "")
        + f"; k {np.exp(np.log(sizes).mean()):.2f} (geometric mean); a query took {len(fits) / len(results):.1f} fits and "
        f"{total / np.mean(fits) / len(results):.1f} fits' time; {total:.1f} s, {own / total:.1%} of it flipset's\n"
        f"  k: {' '.join(map(str, results.k))}",
        flush=True,
    )
    if name == "adult-logistic":
        print(by_command(task, queries), flush=True)
    return not refuted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--first", type=int, default=0, help="the position of the first query")
    parser.add_argument("--queries", type=int, default=20)
    parser.add_argument("--retrainings", type=int, default=30)
    parser.add_argument("--controls", type=int)
    parser.add_argument("--no-reruns", action="store_true", help="check each flip by one refit alone")
    parser.add_argument("--records", type=Path, help="a folder for each task's records")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(NAMES):
        parser.error(f"no such task: {', '.join(unknown)}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    sys.exit(not all([measure(name, arguments) for name in arguments.tasks or NAMES]))
