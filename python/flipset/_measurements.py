"""A regressor's y, in the place of a classifier's labels."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas.api.types import is_hashable
from sklearn.base import is_regressor

from ._errors import InputError
from ._rows import Labels, take

SIDES = ["below", "above"]


def predicts_numbers(estimator: Any) -> bool:
    try:
        return bool(is_regressor(estimator))
    except (AttributeError, TypeError):
        # It has no tags, or wraps an estimator that has none.
        return getattr(estimator, "_estimator_type", None) == "regressor"


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number | np.bool_) and not isinstance(value, complex) and bool(np.isfinite(float(value)))  # type: ignore[arg-type]


class Measurements(Labels):
    """Its classes are the two decisions. The engine knows a row's label as a number, and no change gives a row another."""

    def __init__(self, y: Any) -> None:
        self._y = y
        values = np.asarray(y, dtype=object)
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise InputError(f"`y` has the shape {values.shape}. Give one number for each row.", "bad-labels")
        self._given = values.ravel()
        for at, value in enumerate(self._given):
            if not _is_number(value):
                raise InputError(f"`y` has {value!r} at position {at}. Give a finite number, or drop the row.", "bad-labels")
        self.codes = np.zeros(len(self._given), dtype=np.intp)
        self.classes, self.names = list(SIDES), list(SIDES)
        self._code_of = {name: code for code, name in enumerate(SIDES)}

    def known_name(self, label: Any) -> str | None:
        """Of a decision, or of a test row's true number."""
        if _is_number(label):
            return repr(float(label))
        return label if is_hashable(label) and label in self._code_of else None

    def names_at(self, rows: Sequence[int]) -> list[Any]:
        return [float(value) for value in self.at(rows)]

    def at(self, rows: Sequence[int]) -> list[Any]:
        return list(self._given[np.asarray(rows, dtype=np.intp)])

    def for_training(self, rows: Sequence[int], names: Sequence[str]) -> Any:
        return take(self._y, rows)
