"""The rows that a statistic is measured on, and `shift`'s record as a Python object."""

from typing import Any

import numpy as np
import pandas as pd

from ._engine import Json
from ._errors import InputError
from ._repair import Correction
from ._results import Reported
from ._rows import aligned, printable
from ._session import Session


def _members(gap: Any, batch: Any, name: str) -> list[bool]:
    values = aligned(gap, batch, name) if pd.api.types.is_list_like(gap) else [None]
    if not all(map(pd.api.types.is_bool, values)):
        raise InputError(f'`{name}` must be true or false for each row, as `X.sex == "Male"` is.', "bad-value")
    return list(map(bool, values))


def sample(session: Session, rows: Any, labels: Any, gap: Any, names: tuple[str, str, str]) -> Json:
    """As the engine takes it. `names` are what messages call the three."""
    batch = session.layout.batch(rows, names[0])
    cases = session.queries.register(batch) if labels is None else session.labelled(batch, labels, names[1])
    return {"name": f"`{names[0]}`", "cases": cases, **({} if gap is None else {"members": _members(gap, batch, names[2])})}


def packed_sample(session: Session, given: Any, name: str) -> Json | None:
    """From `(X, y)`, or for a gap `(X, y, group)`, where y may be None."""
    if given is None:
        return None
    if not (isinstance(given, tuple) and len(given) in (2, 3)):
        raise InputError(f"`{name}` must be a tuple `(X, y)`, or for a gap `(X, y, group)`. Without labels, y is None.")
    rows, labels, gap = (*given, None)[:3]
    return sample(session, rows, labels, gap, (name, f"{name}[1]", f"{name}[2]"))


def group_named(gap: Any, rows: Any, members: list[bool]) -> Json:
    """The column and the value, if the mask is one such as `X.sex == "Male"`."""
    name = getattr(gap, "name", None)
    if not isinstance(rows, pd.DataFrame) or list(rows.columns).count(name) != 1:
        return {}
    column, mask = rows[name], np.array(members, dtype=bool)
    values = column[mask].unique()
    is_exact = len(values) == 1 and not pd.isna(values[0]) and not column[~mask].isin(values).any()
    return {"column": printable(name), "value": printable(values[0])} if is_exact else {}


class Shift(Correction, Reported):
    """What `shift` found.

    Attributes:
        status: "flipped" if the statistic passes the line, or else "not-found" or "impossible".
            "unstable" if it passes in the estimator's own training, but not in its reruns.
        k: The number of rows in the set, or None without one.
        rows: Their positions in X, from 0.
        ids: Their values in the index of X.
        before: The statistic with no row changed.
        after: The statistic after retraining with the change, or None without a set.
        test: On the test rows, the statistic's "before" and "after", and those of the "accuracy" or "rmse". Or None.
        record: All of it as a dict, which can be saved as JSON and verified later.
    """

    def __init__(self, session: Session, found: Json, samples: Json) -> None:
        super().__init__(session, found)
        statistic = self.record["statistic"]
        self.k: int | None = self.record["k"]
        self.before: float = statistic["before"]
        self.after: float | None = statistic["after"]
        self.test: Json | None = statistic.get("test")
        self._samples = samples

    def __getstate__(self) -> Json:
        """The measured rows are other people's, and the record holds only their hash."""
        return {**super().__getstate__(), "_samples": {}}


def samples_of(results: Any) -> Json:
    """The rows that a result was measured on, while it has them."""
    return results._samples if isinstance(results, Shift) else {}
