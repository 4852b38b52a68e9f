"""Keeps the user's query objects, so that the estimator predicts on them and not on the engine's copy."""

from collections import Counter
from collections.abc import Hashable
from itertools import groupby
from typing import Any

import joblib

from ._engine import Json
from ._layout import Layout
from ._rows import count_of, index_of, name_of, take

# A search asks about the same cases after each training.
MOST_RECENT = 8


def _key(value: Any) -> Hashable:
    """Equal for a case and for its echo from the engine, which may reorder its fields and write 1.0 as 1."""
    if isinstance(value, dict):
        return frozenset((name, _key(each)) for name, each in value.items())
    if isinstance(value, list):
        return tuple(map(_key, value))
    return float(value) if isinstance(value, int | float) else str(value)


def _is_same(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    # Equal tables need not hash alike.
    return bool(first.equals(second) if hasattr(first, "equals") else joblib.hash(first) == joblib.hash(second))


class Queries:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._places: dict[Hashable, tuple[Any, int]] = {}
        self._recent: dict[Hashable, list[tuple[Any, list[int]]]] = {}

    def register(self, batch: Any) -> list[Json]:
        """A case for each row. Its id is its index value, with a count if another query could be mistaken for it."""
        if count_of(batch) == 0:
            return []
        cases: dict[str, Json] = {}
        copies: Counter[str] = Counter()
        for position, (label, content) in enumerate(zip(index_of(batch), self._layout.contents(batch), strict=True)):
            name = name_of(label) or "query"
            while len(cases) == position:
                copies[name] += 1
                case = {"id": name if copies[name] == 1 else f"{name} ({copies[name]})", **content}
                if case["id"] not in cases and self._claim(case, batch, position):
                    cases[case["id"]] = case
        return list(cases.values())

    def _claim(self, case: Json, batch: Any, position: int) -> bool:
        source, at = self._places.setdefault(_key(case), (batch, position))
        return source is batch or _is_same(take(source, [at]), take(batch, [position]))

    def batches(self, cases: list[Json]) -> list[tuple[Any, list[int]]]:
        """Runs of these cases, each cut from the user's object so that a worker is sent no more."""
        key = _key(cases)
        if key not in self._recent:
            self._recent = dict(list(self._recent.items())[1 - MOST_RECENT :])
            runs = [list(run) for _, run in groupby(map(self.find, cases), key=lambda place: id(place[0]))]
            self._recent[key] = [(take(run[0][0], [at for _, at in run]), list(range(len(run)))) for run in runs]
        return self._recent[key]

    def find(self, case: Json) -> tuple[Any, int]:
        """The object that holds this case, and its position there."""
        return self._places.get(_key(case)) or (self._layout.rebuild(case), 0)
