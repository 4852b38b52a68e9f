"""Answers the engine's requests to train and predict, and keeps the models that it names."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context

from ._engine import Arrays, Json
from ._matrix import arrays_of
from ._queries import Queries
from ._rows import count_of, take
from ._surrogate import SurrogateFeatures
from ._training import Training, unfit_answer


@dataclass
class Trained:
    changed: bool
    fitted: Any = None
    unfit: Json | None = None
    """The answer to `predict`, if the changed rows could not be fitted."""


class Trainer:
    def __init__(self, training: Training, queries: Queries) -> None:
        self._training, self._queries = training, queries
        self._models: dict[str, Trained] = {}
        self._features: dict[str, SurrogateFeatures | None] = {}
        self._warned: set[tuple[type[Warning], str]] = set()
        self.doubts: list[str] = []
        """After a line break, a doubt quotes the estimator, which may quote training rows."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Trainer, (self._training, self._queries)

    def __call__(self, request: Json) -> tuple[Json, Arrays]:
        name = request["name"]
        with self._warning_once(hidden=request["do"] == "features"):
            if request["do"] == "train":
                self._train(name, request["rows"], request["labels"], request["seed"])
                return {}, {}
            if request["do"] == "predict":
                return self._predict(self._models[name], request["cases"]), {}
            return self._surrogate_features(name, request["cases"])

    @contextmanager
    def _warning_once(self, hidden: bool) -> Iterator[None]:
        """Or every retraining would repeat the estimator's warnings. Catching them is safe on the main thread alone."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        with warnings.catch_warnings(record=True) as caught:
            if hidden:
                warnings.simplefilter("ignore")
            yield
        for each in caught:
            if (key := (each.category, str(each.message))) not in self._warned:
                self._warned.add(key)
                warnings.showwarning(each.message, each.category, each.filename, each.lineno)

    def _train(self, name: str, rows: list[int], labels: list[str], seed: int) -> None:
        self._models.pop(name, None)
        self._features.pop(name, None)
        trained = Trained(changed=not self._training.is_unchanged(rows, labels))
        try:
            trained.fitted = self._training.fit(rows, labels, seed)
        except Exception as error:
            if not trained.changed:
                raise
            trained.unfit = unfit_answer(error)
        self._models[name] = trained

    def _runs(self, cases: list[Any]) -> Iterator[tuple[Any, list[int]]]:
        """Runs of cases that lie in the same object of the user's, with their positions in it."""
        places = [(self._training.X, case) if isinstance(case, int) else self._queries.find(case) for case in cases]
        for _, group in groupby(places, key=lambda place: id(place[0])):
            run = list(group)
            yield run[0][0], [position for _, position in run]

    def _predict(self, trained: Trained, cases: list[Any]) -> Json:
        if trained.unfit:
            return trained.unfit
        batches = [take(source, positions) for source, positions in self._runs(cases)]
        try:
            return self._training.predict(trained.fitted, batches)
        except Exception as error:
            if not trained.changed:
                raise
            return unfit_answer(error)

    def _surrogate_features(self, name: str, cases: list[Any]) -> tuple[Json, Arrays]:
        """They never decide a flip, so a failure only leaves the surrogate with other features."""
        trained = self._models[name]
        try:
            if name not in self._features:
                if trained.unfit or any(each and each.lasting for each in self._features.values()):
                    return {}, {}
                self._features[name] = self._training.surrogate_features(trained.fitted)
            features = self._features[name]
            return self._matrix_of(features, cases) if features else ({}, {})
        except Exception as error:
            self._features[name] = None
            # A changed model may not know the removed rows' categories, and the original's features then serve.
            if not trained.changed:
                source = "`features` failed" if self._training.features else "The estimator's features cannot be read"
                self.doubts = [
                    f"{source}, so flipset's own guide the search. Sets may be larger.\n{type(error).__name__}: {error}"
                ]
            return {}, {}

    def _matrix_of(self, features: SurrogateFeatures, cases: list[Any]) -> tuple[Json, Arrays]:
        X, training = self._training.X, features.training
        parts = []
        for source, positions in self._runs(cases):
            if source is X:
                parts.append(training if positions == list(range(training.shape[0])) else training[positions])
            else:
                with config_context(**self._training.config):
                    parts.append(features.of(take(source, positions)))
        matrix = sparse.vstack(parts, format="csr") if sparse.issparse(training) else np.vstack(parts)
        if training.shape[0] != count_of(X) or matrix.shape != (len(cases), training.shape[1]) or not matrix.shape[1]:
            raise ValueError(f"{len(cases)} rows gave the shape {matrix.shape}, with {training.shape} for all of X")
        return {"shape": matrix.shape, "l2": features.l2, "balanced": features.balanced}, arrays_of(matrix)
