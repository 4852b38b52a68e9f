"""Gives a query's columns the types that those of X have, in pandas or in polars."""

import datetime
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd


def from_polars(rows: Any) -> pd.DataFrame:
    """Unlike `to_pandas`, this needs no pyarrow."""
    columns = rows.get_columns() if hasattr(rows, "get_columns") else [rows.alias(rows.name or "text")]
    return pd.DataFrame({each.name: each.to_list() if each.dtype.is_nested() else each.to_numpy() for each in columns})


def to_polars(frame: pd.DataFrame, schema: Any) -> Any:
    """Each column has its type in the schema, unless that would change a value."""
    polars = sys.modules["polars"]
    columns = []
    for name, values in frame.items():
        column = polars.Series(name, values.astype(object).where(values.notna(), None).tolist(), strict=False)
        with suppress(polars.exceptions.PolarsError):
            cast = column.cast(schema[name])
            column = cast if not schema[name].is_integer() or cast.to_list() == column.to_list() else column
        columns.append(column)
    return polars.DataFrame(columns)


def with_categories(values: pd.Series, like: pd.Series) -> pd.Series:
    """Models go by a category's code, so the codes must be those of X. New categories come after them."""
    if not isinstance(like.dtype, pd.CategoricalDtype):
        return values
    values = values.astype(object)
    unseen = values[values.notna() & ~values.isin(like.cat.categories)].unique()
    return values.astype(like.iloc[:0].cat.add_categories(unseen).dtype if len(unseen) else like.dtype)


def typed(cells: list[Any], like: pd.Series) -> pd.Series:
    """Cells from a dict, a record or the page, as a column with the dtype of `like` unless that would change a value."""
    if like.dtype.kind not in "fmM" and any(isinstance(cell, str) for cell in cells):
        cells = _read(cells, like)
    if like.dtype == object:
        # To an encoder, None and NaN are two categories.
        missing = next(iter(like[like.isna()]), np.nan)
        return pd.Series([missing if cell is None else cell for cell in cells], dtype=object)
    given = pd.Series([np.nan if cell is None else cell for cell in cells])
    if isinstance(like.dtype, pd.CategoricalDtype):
        return with_categories(given, like)
    try:
        column = given.astype(like.dtype)
    except (TypeError, ValueError, OverflowError):
        return given
    is_kept = column.isna().equals(given.isna()) and column.dropna().tolist() == given.dropna().tolist()
    return column if like.dtype.kind not in "iub" or is_kept else given


def _read(cells: list[Any], like: pd.Series) -> list[Any]:
    """The page gives every category as text, and a record does so with dates and intervals."""
    values = [value for value in like.dropna() if pd.api.types.is_scalar(value)]
    known = {str(value).lower() if pd.api.types.is_bool(value) else str(value): value for value in values}
    if values and type(values[0]) in (datetime.date, datetime.datetime, datetime.time):
        with suppress(ValueError):
            return [type(values[0]).fromisoformat(cell) if isinstance(cell, str) else cell for cell in cells]
    return [known.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]
