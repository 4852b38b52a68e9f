"""The user's data and recipe in one object, which has no state and can be pickled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._rows import Labels

Features = Callable[[Any, Any], Any]


@dataclass(frozen=True, eq=False)
class Training:
    estimator: Any
    X: Any
    labels: Labels
    weights: Any
    threshold: float | None
    features: Features | None

    @property
    def name(self) -> str:
        return type(self.estimator).__name__
