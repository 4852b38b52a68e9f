"""Records as Python objects. Each holds all that it shows, so it outlives its model and pickles without it."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ._display import Chart, as_html, as_text
from ._engine import Json, call_alone, file_path
from ._errors import EngineError, FlipsetError
from ._layout import Names
from ._session import Session

MOST_CURVE_POINTS = 24
# How long showing a result in a notebook may spend on retrainings for its chart.
SECONDS_TO_SHOW = 2


@dataclass(frozen=True)
class Prediction:
    """`label` is a value of y. The figure is that of the later of two classes, or of more, the one first predicted.

    A regressor's has a `value`, and the label "above" or "below".
    """

    label: Any
    probability: float | None = None
    score: float | None = None
    value: float | None = None


def _prediction(session: Session, given: Json) -> Prediction:
    return Prediction(session.labels.value_of(given["label"]), *map(given.get, ("probability", "score", "value")))


def _rows_table(session: Session, record: Json, shared: Sequence[list[str]]) -> pd.DataFrame:
    rows = record["rows"]
    labels, frame = session.labels, session.layout.frame
    added: dict[str, list[Any]] = {"label": labels.at(rows)}
    is_regression = session.training.is_regression
    if is_regression and record.get("redacted"):
        added["label"] = ["withheld"] * len(rows)
    new_labels = {change["row"]: change["to"] for change in record.get("changes", []) if change["to"] is not None}
    if new_labels:
        added["new_label"] = [labels.value_of(new_labels[row]) if row in new_labels else None for row in rows]
    if "doubts" in record:
        added["doubt"] = record["doubts"]
    if evidence := {each["row"]: each for each in record.get("evidence", [])}:
        for name, field in (("effect", "effect"), ("predicted",) * 2 if is_regression else ("leave_one_out", "leaveOneOut")):
            added[name] = [evidence.get(row, {}).get(field) for row in rows]
    content = pd.DataFrame(index=rows) if frame is None or record.get("redacted") else frame.iloc[rows]
    if any(shared):
        added["shared"] = [", ".join(each) for each in shared]
    names = Names()
    for column in content.columns:
        names.claim(str(column))
    table = pd.DataFrame({names.claim(name): values for name, values in added.items()})
    return pd.concat([table, content.reset_index(drop=True)], axis=1).set_axis(session.ids.index[rows])


class RowSet:
    """What every result has: a set of training rows, a record, and the engine's sentences about it."""

    def __init__(self, session: Session, found: Json) -> None:
        self._session: Session | None = session
        self._sentences: list[str] = found["sentences"]
        self.record: Json = found["record"]
        self.status: str = self.record["status"]
        self.rows: list[int] = list(self.record["rows"])
        self.ids = session.ids.of(self.rows)
        self._table = _rows_table(session, self.record, found.get("shared", ()))

    @property
    def table(self) -> pd.DataFrame:
        """The set's rows with their labels, and any new labels, doubts and `evidence`. If redacted, none of their content."""
        return self._table.copy()

    def __getstate__(self) -> Json:
        """The session holds every training row."""
        return {**self.__dict__, "_session": None}

    def __repr__(self) -> str:
        return as_text(self._sentences, self._table)

    def _repr_html_(self) -> str:
        return as_html(self._sentences, self._table)


class Reported(RowSet):
    """A set that carries its own report."""

    def __init__(self, session: Session, found: Json) -> None:
        super().__init__(session, found)
        self._reports: dict[str, str] = found["reports"]

    def report(self, path: str | os.PathLike[str], *, redact: bool = False) -> Path:
        """Writes one self-contained HTML page. `redact` leaves out what the training rows say, as a redacted result does."""
        page = self._reports["redacted" if redact or self.record.get("redacted") else "full"]
        self._call("writeReport", {"path": file_path(path, "path"), "page": page})
        return Path(path)

    def _call(self, name: str, given: Json) -> Any:
        """A call that needs no model. The model's engine is quicker, while it runs."""
        if self._session is not None:
            with suppress(EngineError):
                return self._session.engine.call(name, given)
        return call_alone(name, given)


class Result(Reported):
    """What `explain` or `whatif` found.

    Attributes:
        status: "flipped", or else "not-found", "impossible" or, for a what-if, "unchanged".
            "unstable" if the set flips the estimator's own training, but not its reruns.
        k: The number of rows in the set, or None without one.
        rows: Their positions in X, from 0.
        ids: Their values in the index of X, so that `X.drop(result.ids)` works.
        before: The prediction from all the rows.
        after: The prediction after retraining with the change, or None without a set.
        alternatives: Further results, if they were asked for.
        record: All of it as a dict, which can be saved as JSON and verified later.
    """

    def __init__(self, session: Session, found: Json) -> None:
        super().__init__(session, found)
        record = self.record
        self.k: int | None = record["k"]
        self.before = _prediction(session, record["before"])
        self.after = None if record["after"] is None else _prediction(session, record["after"])
        self.alternatives = [Result(session, each) for each in found["alternatives"]]
        self._facts: Json = found["facts"]
        self._curve: list[Json] = []

    def _measure_curve(self, seconds: float = math.inf) -> None:
        """Retrains with the first rows of the set changed, as often as the time allows. A closed model measures nothing."""
        if self._session is None or self._session.is_closed:
            return
        engine = self._session.engine
        each = max(engine.training_seconds, 1e-6) * self.record["settings"].get("repeats", 1)
        points = int(min(len(self.rows), MOST_CURVE_POINTS, seconds / each))
        if points > len(self._curve) + 1:
            # The workers that found the set may have gone since, as a dask cluster does.
            given = {"record": self.record, "points": points, **self._session.options()}
            self._curve = self._session.call("curve", given, "redacted" in self.record)

    def _chart(self) -> Chart:
        return Chart(**self._call("resultChart", {"record": self.record, "facts": self._facts, "between": self._curve}))

    def _repr_html_(self) -> str:
        figure = ""
        # The sentences and the rows matter more than a chart that cannot be made.
        with suppress(FlipsetError):
            if self.rows:
                self._measure_curve(SECONDS_TO_SHOW)
                figure = self._chart()._repr_html_()
        return as_html(self._sentences, self._table, figure)


@dataclass(frozen=True, repr=False)
class Verification:
    """What training afresh showed. It is false if a record was refuted or could not be checked. `records` has the verdicts."""

    ok: bool
    confirmed: int
    refuted: int
    unknown: int
    records: list[Json]

    def __bool__(self) -> bool:
        return self.ok

    def _sentences(self) -> list[str]:
        sentences = [f"Retraining confirmed {self.confirmed}, refuted {self.refuted} and could not tell for {self.unknown}."]
        for each in self.records:
            name = "The record" if each["id"] is None else f"Query {each['id']!r}"
            faults = [difference["message"] for difference in each["differences"]]
            sentences += [f"{name}: {fault}" for fault in [*faults, each.get("cause")] if fault]
        return [*sentences, *dict.fromkeys(f"Not checked: {gap}" for each in self.records for gap in each["notChecked"])]

    def __repr__(self) -> str:
        return as_text(self._sentences())

    def _repr_html_(self) -> str:
        return as_html(self._sentences())
