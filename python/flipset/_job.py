"""One training as a job with no state: rows, a seed and cases in; predictions and features out. Any worker can do it."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context

from ._engine import Arrays, Json
from ._matrix import arrays_of
from ._rows import count_of, take
from ._surrogate import SurrogateFeatures
from ._training import Training, unfit_answer

Cases = list[tuple[Any, list[int]]]
"""Runs of cases: None and their positions in X, or an object that holds just those queries and all its positions."""


@dataclass(frozen=True)
class Job:
    rows: list[int]
    labels: list[str]
    seed: int
    cases: Cases
    features_of: Cases | None


@contextmanager
def caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Catching them is safe on the main thread alone."""
    if threading.current_thread() is not threading.main_thread():
        yield []
        return
    with warnings.catch_warnings(record=True) as caught:
        yield caught


def run_job(training: Training, job: Job) -> tuple[Json, Arrays]:
    try:
        fitted = training.fit(job.rows, job.labels, job.seed)
        predictions = predict(training, fitted, job.cases)
    except Exception as error:
        if training.is_unchanged(job.rows, job.labels):
            raise
        return {"predictions": unfit_answer(error)}, {}
    # A changed model may not know the removed rows' categories, and the original's features then serve.
    with caught_warnings(), suppress(Exception):
        rows, cases = _together(training.X, job.features_of or [])
        if cases and (features := training.surrogate_features(fitted, rows)):
            described, arrays = features_reply(training, features, rows, cases)
            return {"predictions": predictions, **described}, arrays
    return {"predictions": predictions}, {}


def _together(X: Any, cases: Cases) -> tuple[Any, Cases]:
    """X with like queries joined to it, since a pipeline takes about as long to transform one row as a thousand."""
    if len(cases) != 2 or not isinstance(X, pd.DataFrame):
        return X, cases
    (first, rows), (queries, positions) = cases
    if first is not None or not (isinstance(queries, pd.DataFrame) and queries.dtypes.equals(X.dtypes)):
        return X, cases
    joined = pd.concat([X, queries])
    return (joined, [(None, rows + [len(X) + at for at in positions])]) if joined.index.is_unique else (X, cases)


def predict(training: Training, fitted: Any, cases: Cases) -> Json:
    return training.predict(fitted, [take(training.X, positions) if source is None else source for source, positions in cases])


def features_reply(training: Training, features: SurrogateFeatures, rows: Any, cases: Cases) -> tuple[Json, Arrays]:
    """The `features` were made for `rows`, which stand for X."""
    own, parts = features.training, []
    for source, positions in cases:
        if source is None:
            parts.append(own if positions == list(range(own.shape[0])) else own[positions])
        else:
            with config_context(**training.config):
                parts.append(features.of(take(source, positions)))
    matrix = sparse.vstack(parts, format="csr") if sparse.issparse(own) else np.vstack(parts)
    count = sum(len(positions) for _, positions in cases)
    if own.shape[0] != count_of(rows) or matrix.shape != (count, own.shape[1]) or not matrix.shape[1]:
        raise ValueError(f"{count} rows gave the shape {matrix.shape}, with {own.shape} for all of X")
    return {"shape": matrix.shape, "l2": features.l2, "balanced": features.balanced}, arrays_of(matrix)
