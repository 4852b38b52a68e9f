"""Records as Python objects, and how they look in a notebook and a terminal."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from ._engine import Json
from ._errors import EngineError
from ._layout import Names
from ._session import Session

MOST_SHOWN = 20
LONGEST_CELL = 200


@dataclass(frozen=True)
class Prediction:
    """`label` is a value of y. The figure is that of the later of two classes, or of more, the one first predicted."""

    label: Any
    probability: float | None = None
    score: float | None = None


def _prediction(session: Session, given: Json) -> Prediction:
    return Prediction(session.labels.value_of(given["label"]), given.get("probability"), given.get("score"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_html(sentences: Sequence[str], table: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", LONGEST_CELL):
        rows = "" if table.empty else table.to_html(max_rows=MOST_SHOWN, max_cols=40, escape=True)
    headline, *details = map(escape, sentences)
    paragraphs = f"<p><strong>{headline}</strong></p><p>{'<br>'.join(details)}</p>"
    # These classes keep a notebook from reading text between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{paragraphs}{rows}</div>'


def as_text(sentences: Sequence[str], table: pd.DataFrame) -> str:
    rows = [] if table.empty else ["", *table.to_string(max_rows=MOST_SHOWN, max_cols=8, max_colwidth=60).split("\n")]
    # A row's text must not be able to command the terminal.
    return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in [*sentences, *rows])


def rows_table(session: Session, record: Json, shared: Sequence[list[str]] = ()) -> pd.DataFrame:
    rows = record["rows"]
    labels, frame = session.labels, session.layout.frame
    added: dict[str, list[Any]] = {"label": [labels.classes[code] for code in labels.codes[rows]]}
    new_labels = {change["row"]: change["to"] for change in record.get("changes", []) if change["to"] is not None}
    if new_labels:
        added["new_label"] = [labels.value_of(new_labels[row]) if row in new_labels else None for row in rows]
    if "doubts" in record:
        added["doubt"] = record["doubts"]
    if evidence := {each["row"]: each for each in record.get("evidence", [])}:
        for name, field in (("effect", "effect"), ("leave_one_out", "leaveOneOut")):
            added[name] = [evidence.get(row, {}).get(field) for row in rows]
    content = pd.DataFrame(index=rows) if frame is None else frame.iloc[rows]
    if any(shared):
        added["shared"] = [", ".join(each) for each in shared]
    names = Names()
    for column in content.columns:
        names.claim(str(column))
    table = pd.DataFrame({names.claim(name): values for name, values in added.items()})
    return pd.concat([table, content.reset_index(drop=True)], axis=1).set_axis(session.ids.index[rows])


class Result:
    """What `explain` or `whatif` found.

    Attributes:
        status: "flipped", or else "not-found", "impossible" or, for a what-if, "unchanged".
        k: The number of rows in the set, or None without one.
        rows: Their positions in X, from 0.
        ids: Their values in the index of X, so that `X.drop(result.ids)` works.
        before: The prediction from all the rows.
        after: The prediction after retraining with the change, or None without a set.
        alternatives: Further results, if they were asked for.
        record: All of it as a dict, which can be saved as JSON and verified later.
    """

    def __init__(
        self,
        session: Session,
        record: Json,
        shared: list[list[str]],
        traits: list[str],
        notes: list[str],
        alternatives: Sequence["Result"] = (),
    ) -> None:
        self._session, self._shared, self._traits, self._notes = (session, shared, traits, notes)
        self.record = record
        self.status: str = record["status"]
        self.k: int | None = record["k"]
        self.rows: list[int] = list(record["rows"])
        self.ids = session.ids.of(self.rows)
        self.before = _prediction(session, record["before"])
        self.after = None if record["after"] is None else _prediction(session, record["after"])
        self.alternatives = list(alternatives)

    @property
    def table(self) -> pd.DataFrame:
        """The set's rows, their labels and what they share with the query, and any retrained `evidence`."""
        return rows_table(self._session, self.record, self._shared)

    def report(self, path: str | os.PathLike[str], *, redact: bool = False) -> Path:
        """Writes one self-contained HTML page. `redact` leaves out what the training rows say."""
        page = self._session.engine.call("report", {"record": self.record, "redact": redact, "path": os.fspath(path)})
        Path(path).write_text(page, encoding="utf-8", errors="replace")
        return Path(path)

    def _sentences(self) -> list[str]:
        record, before, after = self.record, self.before, self.after
        sentences = [f"No flipping set: the prediction stays {before.label!r}."]
        if after is not None and self.k is not None:
            verb = {"remove": "Removing", "relabel": "Relabelling"}.get(record["action"], "Changing")
            rows = f"{verb} {self.k:,} of {counted(len(self._session.labels.codes), 'training row')}"
            if self.status == "flipped":
                sentences = [f"{rows} flips the prediction from {before.label!r} to {after.label!r}, confirmed by retraining."]
            else:
                sentences = [f"{rows} does not flip the prediction of {before.label!r}."]
            positive = repr(self._session.labels.value_of(record["settings"]["positive"]))
            if before.probability is not None:
                sentences.append(f"The probability of {positive} goes from {before.probability:.4f} to {after.probability:.4f}.")
            else:
                sentences.append(f"The score of {positive} goes from {before.score:.4g} to {after.score:.4g}.")
        if self.status == "flipped" and "retrainings" in record:
            bound = "No smaller set flips it" if record["lowerBound"] == self.k else "A smaller set may exist"
            sentences.append(f"The search took {counted(record['retrainings'], 'retraining')}. {bound}.")
        if others := record.get("others"):
            sentences.append(f"Of {counted(others['tested'], 'other decision')}, {len(others['changed']):,} changed.")
        if self.alternatives:
            sizes = ", ".join(str(each.k) for each in self.alternatives)
            sentences.append(f"Other sets, in `alternatives`, have these sizes: {sizes}.")
        sentences[1:1] = self._traits
        return [*sentences, *filter(None, [record.get("reason")]), *self._notes, *record.get("warnings", [])]

    def __repr__(self) -> str:
        return as_text(self._sentences(), self.table)

    def _repr_html_(self) -> str:
        return as_html(self._sentences(), self.table)


def audit_table(session: Session, records: list[Json], index: pd.Index) -> pd.DataFrame:
    figure = "score" if session.summary["trainer"]["gives"] == "scores" else "probability"

    def labels(when: str) -> pd.Series:
        return pd.Series([record[when] and session.labels.value_of(record[when]["label"]) for record in records], dtype=object)

    def figures(when: str) -> pd.Series:
        return pd.Series([record[when] and record[when][figure] for record in records], dtype=float)

    columns = {
        "status": [record["status"] for record in records],
        "k": pd.array([record["k"] for record in records], dtype="Int64"),
        "rows": [list(record["rows"]) for record in records],
        "ids": [session.ids.of(record["rows"]) for record in records],
        "before": labels("before").infer_objects(),
        "after": labels("after"),
        f"before_{figure}": figures("before"),
        f"after_{figure}": figures("after"),
        "retrainings": [record["retrainings"] for record in records],
        "record": records,
    }
    if records and "resampled" in records[0]:
        columns["differ"] = [record["resampled"]["differ"] for record in records]
    return pd.DataFrame(columns).set_axis(index)


@dataclass(frozen=True, repr=False)
class Verification:
    """What training afresh showed. It is true if no record was refuted. `records` has each one's verdict."""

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
        return as_text(self._sentences(), pd.DataFrame())

    def _repr_html_(self) -> str:
        return as_html(self._sentences(), pd.DataFrame())


class Server:
    """The review page at `url`. It runs until `close`, or until Python ends."""

    # Holds each model, so that a page does not end with the last reference to it.
    _open: ClassVar[set["Server"]] = set()

    def __init__(self, session: Session, url: str, port: int) -> None:
        self._session, self.url, self.port = session, url, port
        self._open.add(self)

    def wait(self) -> None:
        """Keeps a script alive until Ctrl-C, and then closes the page."""
        with self, suppress(KeyboardInterrupt):
            while self in self._open:
                time.sleep(0.2)

    def close(self) -> None:
        if self in self._open:
            self._open.discard(self)
            with suppress(EngineError):
                self._session.engine.call("stopServing", {"port": self.port})

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"The review page is at {self.url}"

    def _repr_html_(self) -> str:
        return f'<p>The review page is at <a href="{self.url}" target="_blank" rel="noopener">{self.url}</a></p>'
