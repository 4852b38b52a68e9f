"""`fit`, and its checks of what the user gives."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api.types import is_integer
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from ._deployed import checked_deployed
from ._description import description_of
from ._errors import InputError, TrainerError
from ._estimator import learns, with_seeds
from ._layout import frame_of
from ._measurements import Measurements, predicts_numbers
from ._model import Model
from ._progress import progress_bar
from ._rows import Labels, copied, count_of, snapshot, take
from ._session import Session
from ._training import Features, Training

LARGEST_WEIGHT = 1e12


def fit(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    fit_params: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    regression: bool | None = None,
    features: Features | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Model:
    """Trains a copy of your classifier or regressor, as every retraining will. The estimator itself is never changed.

    Args:
        estimator: In scikit-learn's style. If it is fitted already, training it again must give the same model.
            Or a function `train(X, y, seed)` that returns a fitted one, where seed 0 is the deployed training.
        sample_weight: A weight for each row. It reaches the last step of a pipeline, also within a search.
        fit_params: Keywords for every `fit`, or for the function. One with an entry for each row loses the removed rows.
        threshold: Predict the later of two classes when its probability is above this, whatever `predict` says.
            For a regressor it is a pass mark, and the decision is "above" or "below".
        regression: Whether it predicts a number. By default its scikit-learn tags say, or those of a function's model.
        features: A function of a fitted model and rows like those of X, which gives a row of numbers for each.
            They guide the search, and never decide a flip.
        n_jobs: How many trainings to run at once, through joblib. -1 is one for each core, or for each of a cluster's.
        progress: Show a clock for long work.
    """
    if features is not None and not callable(features):
        raise InputError("`features` must be a function of a fitted estimator and rows.")
    if n_jobs is not None and not (is_integer(n_jobs) and n_jobs != 0):
        raise InputError(f"`n_jobs` is {n_jobs!r}. It must be a whole number of workers, or -1 for all cores.")
    X, y = snapshot(X, "X"), snapshot(y, "y")
    labels = Measurements(y) if (predicts_numbers(estimator) if regression is None else regression) else Labels(y)
    if (rows := count_of(X)) != len(labels.codes):
        raise InputError(f"`X` has {rows} rows, but `y` has {len(labels.codes)}.", "bad-labels")
    weights = None if sample_weight is None else _checked_weights(sample_weight, rows)
    params = _checked_params(fit_params, weights)
    recipe = _checked_estimator(estimator) if hasattr(estimator, "fit") else _checked_function(estimator, params)
    training = Training(recipe, X, labels, weights, params, threshold, features, get_config(), n_jobs=n_jobs)
    with progress_bar(progress, "Training"):
        model = _model_of_function(training) if training.is_function else recipe
        if regression is None and training.is_function and predicts_numbers(model):
            training = replace(training, labels=Measurements(y))
        gives_scores = hasattr(estimator, "predict") and not hasattr(estimator, "predict_proba")
        if threshold is not None and not training.is_regression and (len(labels.classes) > 2 or gives_scores):
            raise InputError("`threshold` needs a regressor, or two classes and `predict_proba`. Leave it out.")
        deployed = checked_deployed(training, estimator)
        columns = getattr(frame_of(take(X, [0])), "columns", [])
        return Model(Session(replace(training, description=description_of(training, model, columns)), deployed))


def _not_an_estimator(given: Any) -> InputError:
    wanted = "Give an estimator, such as `LogisticRegression()`, or a function `train(X, y, seed)` that returns a fitted one."
    return InputError(f"`estimator` is {given!r}. {wanted}")


def _checked_estimator(estimator: Any) -> Any:
    # A wrapper may show its `predict` only once it is fitted.
    if isinstance(estimator, type) or not (hasattr(estimator, "predict") or hasattr(type(estimator), "predict")):
        raise _not_an_estimator(estimator)
    if not learns(estimator):
        raise InputError(
            "The estimator is frozen, so no change to the rows can change it. Give the estimator within it, or a function "
            "`train(X, y, seed)` that repeats its training.",
        )
    if _is_pairwise(estimator):
        raise InputError("X is a precomputed kernel or table of distances. Give the rows, and let the estimator compute that.")
    try:
        return with_seeds(estimator)
    except Exception as error:
        wanted = "If its `cv` is a generator, give the splitter or a list. Otherwise give a function `train(X, y, seed)`."
        raise InputError(f"The estimator cannot be copied ({type(error).__name__}: {error}). {wanted}") from error


def _is_pairwise(estimator: Any) -> bool:
    try:
        return isinstance(estimator, BaseEstimator) and bool(get_tags(estimator).input_tags.pairwise)
    except AttributeError:
        # A wrapper asks the estimator within it, which may have no tags.
        return False


def _checked_function(train: Any, params: dict[str, Any]) -> Any:
    if isinstance(train, type) or not callable(train):
        raise _not_an_estimator(train)
    try:
        inspect.signature(train).bind_partial("X", "y", "seed", **params)
    except TypeError as error:
        raise InputError(f"The function must take `X, y, seed`{' and `fit_params`' * bool(params)}: {error}.") from None
    return train


def _model_of_function(training: Training) -> Any:
    rows = range(count_of(training.X))
    try:
        model = training.fit(rows, training.labels.names_at(rows), 0)
    except Exception as error:
        raise TrainerError(f"The function failed to train. {type(error).__name__}: {error}") from error
    if not hasattr(model, "predict"):
        raise InputError(f"The function returned a {type(model).__name__}. It must return a fitted model, with `predict`.")
    if not learns(model):
        raise InputError("The function returned a frozen model, which no change to the rows can change.")
    return model


def _checked_params(given: Any, weights: Any) -> dict[str, Any]:
    if given is None:
        return {}
    if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise InputError("`fit_params` must be a dict of keywords for `fit`.")
    if weights is not None and any(name.endswith("sample_weight") for name in given):
        raise InputError("`sample_weight` is in `fit_params` too. Give it once.")
    return {name: copied(value) for name, value in given.items()}


def _checked_weights(given: Any, rows: int) -> Any:
    try:
        weights = np.array(given, dtype=float)
        if weights.shape == (rows,) and ((weights >= 0) & (weights <= LARGEST_WEIGHT)).all():
            return weights
    except (TypeError, ValueError):
        pass
    raise InputError(f"`sample_weight` must be {rows} numbers from 0 to {LARGEST_WEIGHT:g}, one for each row.", "bad-value")
