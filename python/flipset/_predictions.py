"""What a fitted model says of some rows: its decisions, and a probability or a score for each class. Or a regressor's values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from ._engine import Json
from ._estimator import delegates_of
from ._rows import Labels, copy_of, count_of

# Single precision misses 1 by less.
SUM_TOLERANCE = 1e-4


def predictions_of(fitted: Any, batches: Sequence[Any], labels: Labels, decides: bool) -> Json:
    """The figures go in the order of `labels`. `decides` is whether the model's own `predict` does, and not a threshold."""
    classes = getattr(fitted, "classes_", None)
    columns = [labels.code_of(label, "The model's `classes_` has") for label in (labels.classes if classes is None else classes)]
    method, threshold = _own_threshold(fitted, labels)
    field = "probabilities" if method == "predict_proba" else "scores"
    if field == "scores" and len(columns) < len(labels.classes):
        raise ValueError("a class has no rows left, and so no score")
    decisions: list[int] = []
    figures: list[Any] = []
    for batch in batches:
        # Each call has rows of its own, since a pipeline may change them in place.
        decided = [labels.code_of(label, "The model predicts") for label in np.ravel(fitted.predict(copy_of(batch))).tolist()]
        numbers = np.zeros((count_of(batch), len(labels.classes)))
        numbers[:, columns] = _figures(fitted, method, copy_of(batch)) if method else np.equal.outer(decided, columns)
        if not np.isfinite(numbers).all():
            raise ValueError(f"its {field} include {numbers[~np.isfinite(numbers)][0]}")
        decisions += decided
        figures += numbers.tolist()
    if not decides:
        return {field: figures}
    reply = {field: figures, "labels": [labels.names[code] for code in decisions]}
    return reply if threshold is None else {**reply, "threshold": threshold}


def values_of(fitted: Any, batches: Sequence[Any]) -> Json:
    values = np.concatenate(
        [np.asarray(fitted.predict(copy_of(batch)), dtype=float).reshape(count_of(batch)) for batch in batches]
    )
    if not np.isfinite(values).all():
        raise ValueError(f"its predictions include {values[~np.isfinite(values)][0]}")
    return {"values": values.tolist()}


def _own_threshold(fitted: Any, labels: Labels) -> tuple[str | None, float | None]:
    """The method that gives the figures, and the second class's figure at which a model with a threshold decides for it."""
    method = next((name for name in ("predict_proba", "decision_function") if hasattr(fitted, name)), None)
    for model in delegates_of(fitted):
        if isinstance(model, TunedThresholdClassifierCV):
            threshold, positive = model.best_threshold_, model._curve_scorer._get_pos_label()
        elif isinstance(model, FixedThresholdClassifier) and model.threshold != "auto":
            threshold, positive = model.threshold, model.pos_label
        else:
            continue
        method = method if model.response_method == "auto" else model.response_method
        if positive == labels.classes[0]:
            threshold = (method == "predict_proba") - threshold
        return method, float(threshold) if np.isfinite(threshold) else None
    return method, None


def _figures(fitted: Any, method: str, rows: Any) -> Any:
    count = count_of(rows)
    with _scoring_by_class(fitted):
        figures = np.asarray(getattr(fitted, method)(rows), dtype=float).reshape(count, -1)
    if method == "decision_function":
        return np.hstack([np.zeros_like(figures), figures]) if figures.shape[1] == 1 else figures
    if figures.shape[1] == 1:
        return np.hstack([1 - figures, figures])
    # One-against-all probabilities are scaled to add up to 1, as OneVsRestClassifier does with its own.
    totals = figures.sum(axis=1, keepdims=True)
    are_probabilities = ((figures >= 0) & (figures <= 1)).all()
    return figures / np.where(are_probabilities & (totals > 0) & (abs(totals - 1) > SUM_TOLERANCE), totals, 1)


@contextmanager
def _scoring_by_class(fitted: Any) -> Iterator[None]:
    """An SVM's "ovo" scores go by pairs of classes. The setting has no part in its training."""
    last = delegates_of(fitted)[-1]
    if getattr(last, "decision_function_shape", None) != "ovo" or hasattr(fitted, "predict_proba"):
        yield
        return
    last.decision_function_shape = "ovr"
    try:
        yield
    finally:
        last.decision_function_shape = "ovo"
