"""A repair's record as a Python object."""

from typing import Any

import pandas as pd

from ._corrected import corrected_rows
from ._engine import Json
from ._errors import InputError
from ._results import RowSet
from ._rows import Labels
from ._session import Session


class Correction(RowSet):
    """A set whose changes can be made to the training rows."""

    def __init__(self, session: Session, found: Json) -> None:
        super().__init__(session, found)
        self._data: tuple[Any, Labels] | None = (session.X, session.labels)

    def corrected(self) -> tuple[Any, Any]:
        """Copies of X and y with the changes made, each of the kind that `fit` was given."""
        if self._data is None:
            raise InputError("A redacted result is saved without the training rows. Make the changes in its `table` to your own.")
        changes = self.record.get("changes") or [{"row": row, "to": None} for row in self.rows]
        return corrected_rows(*self._data, changes)[1:]

    def __getstate__(self) -> Json:
        return {**super().__getstate__(), "_data": None if self.record.get("redacted") else self._data}


class Repair(Correction):
    """What `repair` found.

    Attributes:
        status: "flipped" if every case is right, "unchanged" if all were already, "partial", or "not-found".
            "unstable" if the set corrects the estimator's own training, but not its reruns.
        k: The number of rows in the set.
        rows: Their positions in X, from 0.
        ids: Their values in the index of X.
        cases: Each case's status, and its label before and after, indexed like the queries.
        record: All of it as a dict, which can be saved as JSON and verified later.
    """

    def __init__(self, session: Session, found: Json, index: pd.Index) -> None:
        super().__init__(session, found)
        self.k: int = self.record["k"]
        value_of = session.labels.value_of
        cases = [
            (each["status"], value_of(each["before"]["label"]), value_of(each["after"]["label"])) for each in self.record["cases"]
        ]
        self.cases = pd.DataFrame(cases, index, ["status", "before", "after"])
