"""A repair's record as a Python object."""

from typing import Any

import pandas as pd

from ._engine import Json
from ._results import as_html, as_text, counted, rows_table
from ._rows import take
from ._session import Session

LEFT = {
    "wrong": "Still wrong",
    "contradictory": "Contradictory",
    "unlabelled": "No known label",
    "already-right": "Already right",
}


class Repair:
    """What `repair` found.

    Attributes:
        status: "flipped" if every case is right, "unchanged" if all were already, "partial", or "not-found".
        k: The number of rows in the set.
        rows: Their positions in X, from 0.
        ids: Their values in the index of X.
        record: All of it as a dict, which can be saved as JSON and verified later.
    """

    def __init__(self, session: Session, index: pd.Index, record: Json, notes: list[str]) -> None:
        self._session, self._index, self._notes = session, index, notes
        self.record = record
        self.status: str = record["status"]
        self.k: int = record["k"]
        self.rows: list[int] = list(record["rows"])
        self.ids = session.ids.of(self.rows)

    @property
    def table(self) -> pd.DataFrame:
        """The set's rows, with their labels, new labels and doubt."""
        return rows_table(self._session, self.record)

    @property
    def cases(self) -> pd.DataFrame:
        """Each case's status, and its label before and after, indexed like the queries."""
        value_of = self._session.labels.value_of
        rows = [
            (each["status"], value_of(each["before"]["label"]), value_of(each["after"]["label"])) for each in self.record["cases"]
        ]
        return pd.DataFrame(rows, self._index, ["status", "before", "after"])

    def corrected(self) -> tuple[Any, Any]:
        """Copies of X and y with the changes made, each of the kind that `fit` was given."""
        labels = self._session.labels
        names = dict(enumerate(labels.names[code] for code in labels.codes))
        names.update((change["row"], change["to"]) for change in self.record["changes"])
        kept = [row for row, name in names.items() if name is not None]
        return take(self._session.X, kept), labels.for_training(kept, [names[row] for row in kept])

    def _sentences(self) -> list[str]:
        record, statuses = self.record, self.cases["status"]
        headline = "Every case is right already." if self.status == "unchanged" else "No case was corrected."
        if corrected := int((statuses == "corrected").sum()):
            change = f"{'Removing' if record['action'] == 'remove' else 'Relabelling'} {counted(self.k, 'training row')}"
            headline = f"{change} corrects {corrected:,} of {counted(len(statuses), 'case')}, confirmed by retraining."
        sentences = [headline, *self._notes]
        for status, title in LEFT.items():
            if named := list(statuses.index[statuses == status]):
                sentences.append(f"{title}: {named[:10]}{' and more' if len(named) > 10 else ''}.")
        if others := record.get("others"):
            sentences.append(f"Of {counted(others['tested'], 'other decision')}, {len(others['changed']):,} changed.")
            if accuracy := others.get("accuracy"):
                sentences.append(f"Their accuracy goes from {accuracy['before']:.1%} to {accuracy['after']:.1%}.")
        return [*sentences, *filter(None, [record.get("reason")]), *record.get("warnings", [])]

    def __repr__(self) -> str:
        return as_text(self._sentences(), self.table)

    def _repr_html_(self) -> str:
        return as_html(self._sentences(), self.table)
