"""An audit's records as a table, and records taken back from wherever the user kept them."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ._engine import Json, as_json, file_path
from ._errors import InputError
from ._results import RowSet
from ._session import Session

# The fields in which a record itself has null.
NULLABLE = {"after", "k", "to", "effect", "leaveOneOut"}


def audit_table(session: Session, finished: list[Json], index: pd.Index) -> pd.DataFrame:
    records = [each["record"] for each in finished]
    figure = {"scores": "score", "values": "value"}.get(session.summary["trainer"]["gives"], "probability")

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
    controls = [record.get("controls", {}) for record in records]
    if any("unchangedFlips" in each for each in controls):
        columns["held"] = pd.array([each["held"] if each.get("tried") else None for each in controls], dtype="Int64")
        columns["unchanged_flips"] = pd.array([each.get("unchangedFlips") for each in controls], dtype="Int64")
        columns["toss_up"] = [each["tossUp"] for each in finished]
    return pd.DataFrame(columns).set_axis(index)


def records_of(given: Any, keyword: str, call: Callable[[str, Json], Any]) -> list[Json]:
    """The records of results, of the table from `audit`, or of a file, which the engine reads through `call`."""
    if isinstance(given, str | os.PathLike):
        return list(call("readRecords", {"path": file_path(given, keyword)}))
    if "record" in getattr(given, "columns", given.index if isinstance(given, pd.Series) else ()):
        given = given["record"]
    listed = given if isinstance(given, Iterable) and not isinstance(given, dict) else [given]
    records = [each.record if isinstance(each, RowSet) else _as_written(each) for each in listed]
    try:
        if all(isinstance(record, dict) and as_json(record) for record in records):
            return records
    except (TypeError, ValueError):
        pass
    raise InputError(f"`{keyword}` must be results, their records, the whole table from `audit`, or a file.", "bad-record")


def _as_written(value: Any, field: str = "") -> Any:
    """Parquet gives lists back as arrays, and gives each record the fields of all the others, as nulls."""
    if isinstance(value, list | np.ndarray):
        return [_as_written(each, field) for each in value]
    if not isinstance(value, dict) or field in ("values", "seeds"):
        return value
    kept = NULLABLE | {"reason"} if field == "changes" else NULLABLE
    return {name: _as_written(each, name) for name, each in value.items() if each is not None or name in kept}
