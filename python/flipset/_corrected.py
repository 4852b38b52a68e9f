"""The user's own rows with a set's changes made: as objects, and as the file that the review page downloads."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._engine import Json
from ._rows import Labels, index_of, name_of, take
from ._training import Training

# Where a spreadsheet would start a formula, whatever its delimiter, or a terminal would act on a control.
ACTIVE = re.compile(r'(?:^|[;|\t\n\r])[\s"]*[=+\-@＝＋－＠]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]')
SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?(e[+-]\d+)?")


def corrected_rows(X: Any, labels: Labels, changes: list[Json]) -> tuple[list[int], Any, Any]:
    """The positions of the rows that stay, and X and y at them."""
    names = dict(enumerate(labels.names[code] for code in labels.codes))
    names.update((change["row"], change["to"]) for change in changes)
    kept = [row for row, name in names.items() if name is not None]
    return kept, take(X, kept), labels.for_training(kept, [names[row] for row in kept])


def corrected_file(training: Training, frame: pd.DataFrame | None, changes: list[Json]) -> Json:
    """CSV, or JSON Lines where a CSV file could not both keep every cell and be safe to open. `frame` is X as columns."""
    kept, _, y = corrected_rows(training.X, training.labels, changes)
    content = _own_columns(training.X, frame).iloc[kept]
    index = index_of(training.X)
    is_plain_count = index.names == [None] and index.equals(pd.RangeIndex(len(index)))
    added = {_label_column(y): np.asarray(y, dtype=object).ravel()}
    if training.weights is not None:
        added["sample_weight"] = training.weights[kept]
    # A matrix is not written, so its rows are known by their positions alone.
    levels = [] if is_plain_count and frame is not None else [index[kept].get_level_values(at) for at in range(index.nlevels)]
    columns = [("" if level.name is None else name_of(level.name), pd.Series(level)) for level in levels]
    columns += [(name if isinstance(name, str) else name_of(name), values) for name, values in content.items()]
    for name, values in added.items():
        while any(name == taken for taken, _ in columns):
            name += "_"
        columns.append((name, pd.Series(values, dtype=values.dtype)))
    table = pd.concat([values.reset_index(drop=True) for _, values in columns], axis=1)
    table = table.set_axis([name for name, _ in columns], axis=1)

    warnings = ["X is a matrix, which is not in this table. Keep its rows that the first column names."] if frame is None else []
    if not all(_suits_csv(cell) for name, values in columns for cell in (name, *values)):
        warnings.append("This table is JSON Lines, since some cells are nested, or would be formulas to a spreadsheet.")
        return {"name": "train-corrected.jsonl", "text": _json_lines(table), "warnings": warnings}
    text = table.to_csv(index=False, lineterminator="\r\n")
    # Excel reads UTF-8 only after this mark.
    return {"name": "train-corrected.csv", "text": text if text.isascii() else f"\ufeff{text}", "warnings": warnings}


def _own_columns(X: Any, frame: pd.DataFrame | None) -> pd.DataFrame:
    """pandas would hold whole numbers beside a missing value as floats, and round them."""
    rows = X.to_dicts() if hasattr(X, "to_dicts") else X
    if isinstance(rows, list) and isinstance(rows[0], Mapping):
        return pd.DataFrame(rows, dtype=object)
    return pd.DataFrame(index=index_of(X)) if frame is None else frame


def _label_column(y: Any) -> str:
    name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
    return "label" if name is None or name == "" else str(name)


def _suits_csv(cell: Any) -> bool:
    if isinstance(cell, str):
        return not ACTIVE.search(cell) or bool(SIGNED_NUMBER.fullmatch(cell))
    return not isinstance(cell, list | tuple | dict | np.ndarray)


def _json_lines(table: pd.DataFrame) -> str:
    """pandas' own writer rounds floats."""

    def plain(cell: Any) -> Any:
        return cell.tolist() if isinstance(cell, np.generic | np.ndarray) else str(cell)

    rows = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
    return "".join(json.dumps(dict(zip(table.columns, row, strict=True)), default=plain) + "\n" for row in rows)
