"""Answers the engine's requests to train and predict, with the user's estimator and the user's own objects."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.pipeline import Pipeline

from ._engine import Arrays, Json
from ._estimator import reseeded
from ._guide import Guide, guide_by, guide_for
from ._layout import arrays_of
from ._queries import Queries
from ._rows import count_of, take
from ._training import Training


def _weight_keyword(estimator: Any) -> str:
    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return _weight_keyword(estimator.estimator) if is_search else "sample_weight"


class Trainer:
    def __init__(self, training: Training, queries: Queries) -> None:
        self._estimator, self._queries = training.estimator, queries
        self._X, self._labels, self._weights = training.X, training.labels, training.weights
        self._features, self._decides = training.features, training.threshold is None
        self._fitted: dict[str, Any] = {}
        self._guides: dict[str, Guide | None] = {}
        self._warned: set[tuple[type[Warning], str]] = set()
        self.doubts: list[str] = []

    def __call__(self, request: Json) -> tuple[Json, Arrays]:
        with self._warning_once(hidden=request["do"] == "features"):
            if request["do"] == "train":
                self._train(request["name"], request["rows"], request["labels"], request["seed"])
                return {}, {}
            if request["do"] == "predict":
                return self._predict(self._fitted[request["name"]], request["cases"]), {}
            try:
                return self._guide_features(request["name"], request["cases"])
            except Exception as error:
                self._guides[request["name"]] = None
                source = "`features` failed" if self._features else "The estimator's features cannot be read"
                fault = f"{type(error).__name__}: {error}"
                self.doubts = [f"{source}, so flipset's own guide the search. Sets may be larger. {fault}"]
                return {}, {}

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
        self._fitted.pop(name, None)
        self._guides.pop(name, None)
        estimator = reseeded(self._estimator, seed)
        weights = {} if self._weights is None else {_weight_keyword(estimator): self._weights[rows]}
        estimator.fit(take(self._X, rows), self._labels.for_training(rows, labels), **weights)
        self._fitted[name] = estimator

    def _batches(self, cases: list[Any]) -> Iterator[tuple[Any, list[int]]]:
        """Runs of cases that lie in the same object of the user's, with their positions in it."""
        places = [(self._X, case) if isinstance(case, int) else self._queries.find(case) for case in cases]
        for _, group in groupby(places, key=lambda place: id(place[0])):
            run = list(group)
            yield run[0][0], [position for _, position in run]

    def _predict(self, fitted: Any, cases: list[Any]) -> Json:
        labels = self._labels
        classes = [labels.name_of(label, "`classes_` has") for label in getattr(fitted, "classes_", labels.classes)]
        field = "probabilities" if hasattr(fitted, "predict_proba") else "scores"
        decisions: list[str] = []
        figures: list[Any] = []
        for source, positions in self._batches(cases):
            rows = take(source, positions)
            decided = [labels.name_of(label, "The estimator predicts") for label in np.ravel(fitted.predict(rows)).tolist()]
            numbers = self._figures(fitted, rows, len(classes))
            if numbers is None:
                numbers = np.equal.outer(decided, classes).astype(float)
            if not np.isfinite(numbers).all():
                raise ValueError(f"its {field} include {numbers[~np.isfinite(numbers)][0]}")
            decisions += decided
            figures += numbers.tolist()
        reply = {"classes": classes, field: figures}
        return {**reply, "labels": decisions} if self._decides else reply

    @staticmethod
    def _figures(fitted: Any, rows: Any, classes: int) -> Any:
        if hasattr(fitted, "predict_proba"):
            return np.asarray(fitted.predict_proba(rows), dtype=float)
        if not hasattr(fitted, "decision_function"):
            return None
        scores = np.asarray(fitted.decision_function(rows), dtype=float).reshape(count_of(rows), -1)
        if classes == 2 and scores.shape[1] == 1:
            return scores[:, 0]
        # One-against-one scores go by pairs of classes.
        parameters = fitted.get_params() if hasattr(fitted, "get_params") else {}
        by_pairs = any(name.endswith("decision_function_shape") and value == "ovo" for name, value in parameters.items())
        return None if by_pairs else scores

    def _guide_features(self, name: str, cases: list[Any]) -> tuple[Json, Arrays]:
        if name not in self._guides:
            if any(guide and guide.lasting for guide in self._guides.values()):
                return {}, {}
            fitted, features = self._fitted[name], self._features
            X = take(self._X, np.arange(count_of(self._X)))
            self._guides[name] = guide_by(lambda rows: features(fitted, rows), X) if features else guide_for(fitted, X)
        guide = self._guides[name]
        if guide is None:
            return {}, {}
        training = guide.training
        parts = []
        for source, positions in self._batches(cases):
            if source is not self._X:
                parts.append(guide.of(take(source, positions)))
            else:
                parts.append(training if positions == list(range(training.shape[0])) else training[positions])
        matrix = sparse.vstack(parts, format="csr") if sparse.issparse(training) else np.vstack(parts)
        if training.shape[0] != count_of(self._X) or matrix.shape != (len(cases), training.shape[1]) or not matrix.shape[1]:
            raise ValueError(f"{len(cases)} rows gave the shape {matrix.shape}, with {training.shape} for all of X")
        return {"shape": matrix.shape, "l2": guide.l2, "balanced": guide.balanced}, arrays_of(matrix)
