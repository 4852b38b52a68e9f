"""`fit`, and its checks of what the user gives."""

from typing import Any

import numpy as np

from ._errors import InputError
from ._estimator import with_seeds
from ._model import Model
from ._progress import progress_bar
from ._rows import Labels, count_of, snapshot
from ._session import Session
from ._training import Features, Training

LARGEST_WEIGHT = 1e12


def fit(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    threshold: float | None = None,
    features: Features | None = None,
    progress: bool = True,
) -> Model:
    """Trains a clone of a scikit-learn-style classifier, twice to see that it repeats itself. The estimator is never changed.

    Args:
        sample_weight: A weight for each row. It reaches the last step of a pipeline, also within a search.
        threshold: Predict the later of two classes when its probability is above this, whatever `predict` says.
        features: A function of a fitted clone and rows like those of X, which gives a row of numbers for each.
            They guide the search, and never decide a flip.
        progress: Show a clock for long work.
    """
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"`estimator` is {estimator!r}. Give a classifier, such as `LogisticRegression()`.")
    if features is not None and not callable(features):
        raise InputError("`features` must be a function of a fitted estimator and rows.")
    X = snapshot(X, "X")
    labels = Labels(snapshot(y, "y"))
    if (rows := count_of(X)) != len(labels.codes):
        raise InputError(f"`X` has {rows} rows, but `y` has {len(labels.codes)}.", "bad-labels")
    if threshold is not None and not (len(labels.classes) == 2 and hasattr(estimator, "predict_proba")):
        raise InputError("`threshold` needs two classes, and an estimator with `predict_proba`. Leave it out.")
    weights = None if sample_weight is None else _checked_weights(sample_weight, rows)
    training = Training(with_seeds(estimator), X, labels, weights, threshold, features)
    with progress_bar(progress, "Training twice"):
        return Model(Session(training, estimator if getattr(estimator, "classes_", None) is not None else None))


def _checked_weights(given: Any, rows: int) -> Any:
    try:
        weights = np.array(given, dtype=float)
        if weights.shape == (rows,) and ((weights >= 0) & (weights <= LARGEST_WEIGHT)).all():
            return weights
    except (TypeError, ValueError):
        pass
    raise InputError(f"`sample_weight` must be {rows} numbers from 0 to {LARGEST_WEIGHT:g}, one for each row.", "bad-value")
