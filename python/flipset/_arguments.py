"""Arguments that say something of each row, as the engine takes them."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import pandas as pd

from ._errors import InputError
from ._layout import Layout, plain_cell
from ._measurements import Measurements
from ._rows import Ids, Labels, aligned, is_mask, printable


def relabels(relabel: Any, ids: Ids, labels: Labels) -> list[str] | None:
    """New labels by row, or of two classes, the rows alone."""
    if relabel is not None and isinstance(labels, Measurements):
        raise InputError("`relabel` is for classes, and this model predicts a number. Use `remove`, or mend `y` and fit again.")
    many, relabel = len(labels.classes) > 2, ids.squeezed(relabel)
    values = list(relabel.values() if isinstance(relabel, Mapping) else relabel if isinstance(relabel, pd.Series) else [])
    if not isinstance(relabel, Mapping | pd.Series) or (is_mask(values) and not is_mask(labels.classes)):
        if (names := ids.names_of(relabel, "relabel")) and many:
            raise InputError(f"With more than two classes, `relabel` must be a dict of new labels, from {labels.classes}.")
        return names
    if isinstance(relabel, pd.Series) and any(labels.known_name(value) is None for value in values):
        raise InputError(f"`relabel` is a Series, so it must hold new labels from {labels.classes}. Give mere rows as a list.")
    entries = []
    for row, label in ids.by_row(relabel, "relabel").items():
        if (code := labels.code_of(label, "`relabel` has")) != labels.codes[row]:
            entries.append(f"{ids.names[row]}={labels.names[code]}" if many else ids.names[row])
        # A corrected copy of y holds the unchanged rows too.
        elif len(values) < len(ids.names):
            raise InputError(f"Row {ids.of([row])[0]!r} is already labelled {label!r}. Give it another label.")
    return entries


def reasons_by_id(reasons: Any, ids: Ids) -> dict[str, Any]:
    if not isinstance(reasons, Mapping | pd.Series | None):
        raise InputError(f"`reasons` is {reasons!r}. It must be a dict of texts by row.")
    by_row = {} if reasons is None else ids.by_row(reasons, "reasons")
    return {ids.names[row]: why for row, why in by_row.items() if plain_cell(why) is not None}


def is_grouping(group_by: Any) -> bool:
    """Whether it gives each row's group, and is not a column's name, which may be a tuple."""
    return bool(pd.api.types.is_list_like(group_by)) and not isinstance(group_by, tuple)


def group_cells(group_by: Any, X: Any) -> list[Any]:
    return [plain_cell(value) for value in aligned(group_by, X, "group_by")]


def group_name(group_by: Any, cells: list[Any], layout: Layout, taken: Mapping[str, Any]) -> str:
    """What records call these groups. `taken` has the cells of each name that is in use."""
    wish = printable(getattr(group_by, "name", None) or "group")
    if layout.frame is not None:
        for column, (_, values) in zip(layout.columns, layout.frame.items(), strict=True):
            if column.name == wish and list(map(plain_cell, values)) == cells:
                return wish
    names = (wish if copy == 1 else f"{wish} ({copy})" for copy in count(1))
    return next(name for name in names if taken.get(name, cells) == cells)
