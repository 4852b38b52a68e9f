"""The user's data and recipe as one object, which can be pickled and sent to a worker."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline

from ._engine import Json
from ._errors import FlipsetError
from ._estimator import keep_folds, reseeded
from ._measurements import SIDES, Measurements
from ._predictions import predictions_of, values_of
from ._rows import Labels, copied, count_of, take
from ._surrogate import SurrogateFeatures, features_by, features_for

Features = Callable[[Any, Any], Any]

# Validation sets and lists of columns, which may be as long as X by chance.
NOT_BY_ROW = re.compile(r"eval|valid|_val$|feature|classes")
NOT_ABOUT_THE_ROWS = (MemoryError, OSError, ImportError, SystemError, BrokenExecutor, FlipsetError)
# Native libraries and searches report these within an error of their own.
OUT_OF_ROOM = re.compile(r"out of memory|bad_alloc|MemoryError|OSError|No space left", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Training:
    estimator: Any
    """An untrained estimator with its seeds set, or the user's function `train(X, y, seed)`."""
    X: Any
    labels: Labels
    weights: Any
    fit_params: dict[str, Any]
    threshold: float | None
    features: Features | None
    config: dict[str, Any]
    """scikit-learn keeps its configuration by thread, so every thread and worker is given the caller's."""
    description: Json = field(default_factory=dict)
    """A record's `estimator`."""
    n_jobs: int | None = None

    @property
    def is_function(self) -> bool:
        return not hasattr(self.estimator, "fit")

    @property
    def is_regression(self) -> bool:
        return isinstance(self.labels, Measurements)

    @property
    def name(self) -> str:
        return str(getattr(self.estimator, "__name__", type(self.estimator).__name__))

    def is_by_row(self, name: str) -> bool:
        """Whether this one of `fit_params` has an entry for each row."""
        value = self.fit_params[name]
        shape = (len(value),) if isinstance(value, list | tuple) else tuple(getattr(value, "shape", ()))
        return shape[:1] == (count_of(self.X),) and not NOT_BY_ROW.search(name.rpartition("__")[2])

    def is_unchanged(self, rows: Sequence[int], labels: Sequence[str]) -> bool:
        return list(rows) == list(range(count_of(self.X))) and list(labels) == self.labels.names_at(rows)

    def fit(self, rows: Sequence[int], labels: Sequence[str], seed: int) -> Any:
        """A model fitted to these rows of X, under the engine's names for their labels. It is given copies of everything."""
        X, y = take(self.X, rows), self.labels.for_training(rows, labels)
        params = {name: take(value, rows) if self.is_by_row(name) else copied(value) for name, value in self.fit_params.items()}
        with config_context(**self.config):
            if self.weights is not None:
                params[_weight_keyword(self.estimator)] = take(self.weights, rows)
            if self.is_function:
                # A function may fit and return the same object each time.
                return copied(self.estimator(X, y, seed, **params))
            estimator = reseeded(self.estimator, seed)
            keep_folds(estimator, np.asarray(rows), count_of(self.X))
            estimator.fit(X, y, **params)
            return estimator

    def predict(self, fitted: Any, batches: Sequence[Any]) -> Json:
        """The answer to `predict`, for batches of rows like those of X."""
        with config_context(**self.config):
            if self.is_regression:
                return values_of(fitted, batches)
            return predictions_of(fitted, batches, self.labels, decides=self.threshold is None)

    def decide(self, fitted: Any, query: Any, to: float | None) -> str:
        """The engine's name for the label of one row. `to` replaces a regressor's pass mark."""
        reply = self.predict(fitted, [query])
        if self.is_regression:
            return str(SIDES[reply["values"][0] > (self.threshold if to is None else to)])
        return str(reply["labels"][0]) if "labels" in reply else self.labels.names[reply["probabilities"][0][1] > self.threshold]

    def surrogate_features(self, fitted: Any, rows: Any) -> SurrogateFeatures | None:
        """None leaves the surrogate to the engine's own features of the rows."""
        features = self.features
        with config_context(**self.config):
            return (
                features_by(lambda given: features(fitted, given), rows)
                if features
                else features_for(fitted, rows, self.is_regression)
            )


def _weight_keyword(estimator: Any) -> str:
    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return _weight_keyword(estimator.estimator) if is_search else "sample_weight"


def unfit_answer(error: Exception) -> Json:
    """The answer to `predict` for changed rows that met this error. One that other rows would meet too is raised again.

    The second line is the estimator's own, and may quote training rows.
    """
    if isinstance(error, NOT_ABOUT_THE_ROWS) or OUT_OF_ROOM.search(str(error)):
        raise error
    return {"unfit": f"The estimator raised {type(error).__name__}.\n{' '.join(str(error).split())[:300]}"}
