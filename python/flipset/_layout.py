"""How X looks to the engine, which shows it and may guide the search by it. No estimator is ever trained on this view."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ._engine import Json
from ._errors import InputError
from ._matrix import as_floats, recorded_features
from ._rows import count_of, is_polars, printable, snapshot
from ._tables import from_polars, to_polars, typed, with_categories

MOST_ARRAY_COLUMNS = 200
LARGEST_NUMBER = 1e100
NUMERIC = ("floating", "integer", "mixed-integer-float", "boolean")
INFINITE = " (infinite)"
WORD = re.compile(r"[^\W\d_]{2}")


class Names:
    """Hands out column names that the engine can tell apart, though it sets aside case, accents and spacing."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, wish: str) -> str:
        name, copies = wish, 1
        while (key := re.sub(r"[\u0300-\u036f\u200b\s_-]+", "", unicodedata.normalize("NFKD", name).lower())) in self._taken:
            copies += 1
            name = f"{wish} ({copies})"
        self._taken.add(key)
        return name


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category", "text"]

    def cells(self, values: pd.Series) -> list[Any]:
        if self.kind == "number":
            if values.dtype.kind not in "iuf":
                scalars = values.astype(object).map(lambda cell: cell if np.isscalar(cell) else None)
                values = pd.to_numeric(scalars, errors="coerce")
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            return list(np.where(np.isnan(numbers), np.array(None), numbers.astype(object)))
        cells = [plain_cell(cell) for cell in values]
        return ["" if cell is None else str(cell) for cell in cells] if self.kind == "text" else cells


def plain_cell(cell: Any) -> Any:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    if isinstance(cell, np.number | np.bool_):
        cell = cell.item()
    return cell if isinstance(cell, int | float) and abs(cell) < 2**53 else str(cell)


def _is_number(values: pd.Series) -> bool:
    values = values.infer_objects()
    return values.dtype.kind in "iuf" and not (values.astype(float).abs() > LARGEST_NUMBER).any()


def _words_per_row(values: pd.Series) -> float:
    texts = [unicodedata.normalize("NFC", cell) for cell in values.iloc[:1000] if isinstance(cell, str)]
    return sum(len(text.split()) for text in texts if WORD.search(text)) / min(len(values), 1000)


def _array_of(rows: Any) -> Any:
    if not isinstance(rows, list | tuple):
        return np.asarray(rows)
    first = rows[0]
    is_grid = isinstance(first, list | tuple | np.ndarray) and all(np.shape(row[:0]) and len(row) == len(first) for row in rows)
    return np.array(rows, dtype=object) if is_grid else np.fromiter(rows, dtype=object, count=len(rows))


def _one_column(rows: Any) -> pd.DataFrame:
    return pd.DataFrame({"text": pd.Series(list(rows), dtype=object)})


def frame_of(rows: Any) -> pd.DataFrame | None:
    """The rows as columns, unless they are better shown as a matrix."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, pd.Series):
        return rows.to_frame("text" if rows.name is None else rows.name)
    if is_polars(rows):
        return from_polars(rows)
    if sparse.issparse(rows):
        return None
    array = _array_of(rows)
    if array.ndim == 1:
        return pd.DataFrame(list(array)) if isinstance(array[0], Mapping) else _one_column(array)
    array = array.reshape(len(array), -1)
    if array.shape[1] > MOST_ARRAY_COLUMNS and pd.api.types.infer_dtype(array.ravel()) in NUMERIC:
        return None
    return pd.DataFrame(array, columns=[f"x{at}" for at in range(array.shape[1])])


class Layout:
    """Turns rows like those of X into cells or ready-made features, and back."""

    def __init__(self, X: Any) -> None:
        self._X = X
        self.frame = frame_of(X)
        self.names = Names()
        self.columns: list[Column] = []
        first = next(iter(X)) if self._rank(X) == 1 else None
        self._of_dicts = isinstance(first, Mapping) and not isinstance(X, pd.Series)
        self._is_table = _is_table(X)
        # Such as lists of tokens, or images. The engine has only their printed form.
        self._of_objects = not (self._of_dicts or pd.api.types.is_scalar(first))
        if self.frame is None:
            return
        series = [values for _, values in self.frame.items()]
        words = [_words_per_row(values) for values in series]
        # The engine takes one column as text: the only one, or else the wordiest.
        text = int(np.argmax(words)) if words and max(words) > (3 if len(words) > 1 else 0) else None
        if text is None:
            self.names.claim("text")
        for at, values in enumerate(series):
            name = self.names.claim(printable(values.name) or f"x{at}")
            self.columns.append(Column(name, "text" if at == text else "number" if _is_number(values) else "category"))

    def cells(self, rows: Any) -> list[tuple[str, list[Any]]]:
        frame = _one_column(rows) if self._of_objects else frame_of(rows)
        if frame is None or self.frame is None:
            raise InputError("The query is a matrix, but X was not. Give it in the form of X.", "bad-query")
        by_name = self._of_dicts or self._is_table
        if by_name and not frame.columns.equals(self.frame.columns):
            frame = frame.loc[:, ~frame.columns.duplicated()].reindex(columns=self.frame.columns)
        if frame.shape[1] != len(self.columns):
            raise InputError(f"The query has {frame.shape[1]} columns, but X has {len(self.columns)}.", "bad-query")
        return [(column.name, column.cells(values)) for column, (_, values) in zip(self.columns, frame.items(), strict=True)]

    def contents(self, rows: Any) -> list[Json]:
        """Each row as a record holds a query, but for its id."""
        if self.frame is None:
            matrix = sparse.csr_matrix(rows if sparse.issparse(rows) else as_floats(rows), dtype=float)
            if matrix.shape[1] != (width := math.prod(np.shape(self._X)[1:])):
                raise InputError(f"The query has {matrix.shape[1]} columns, but X has {width}.", "bad-query")
            return [{"features": recorded_features(row)} for row in matrix]
        contents: list[Json] = [{} for _ in range(count_of(rows))]
        for column, (name, cells) in zip(self.columns, self.cells(rows), strict=True):
            for content, cell in zip(contents, cells, strict=True):
                if column.kind == "text":
                    content["text"] = cell
                elif cell in (math.inf, -math.inf):
                    # JSON has no infinity, and the engine takes only numbers in such a column.
                    content.setdefault("values", {}).update({name: None, name + INFINITE: str(cell)})
                else:
                    content.setdefault("values", {})[name] = cell
        return contents

    def column_named(self, key: Any) -> str:
        keys = [] if self.frame is None else list(self.frame.columns)
        if key in keys:
            return self.columns[keys.index(key)].name
        raise InputError(f"`group_by` is {key!r}, but X has the columns {keys}.", "missing-column")

    def batch(self, query: Any, name: str) -> Any:
        """The query as `predict` takes it, in the form of X. A lone text, a dict or one row of X becomes a batch of one."""
        X = self._X
        if isinstance(query, str):
            if len(self.columns) != 1:
                raise InputError(f"`{name}` is a text, but X has other columns. Give a row, as in `X.iloc[[0]]`.", "bad-query")
            return self._like_x([[query]])
        if self._is_table:
            return self._table(query, name)
        if isinstance(query, Mapping):
            return [dict(query)]
        query = snapshot(query, name)
        if _is_table(query) and self._rank(X) == 1:
            return self._column(from_polars(query) if is_polars(query) else query, name)
        if count_of(query) > 0 and self._rank(query) == self._rank(X) - 1:
            return query.reshape(1, -1).tocsr() if sparse.issparse(query) else np.asarray(query)[np.newaxis]
        return query

    def _column(self, table: pd.DataFrame, name: str) -> Any:
        """Given a table, a vectorizer would read the names of its columns."""
        if self._of_dicts:
            return [row.dropna().to_dict() for _, row in table.astype(object).iterrows()]
        if (key := getattr(self._X, "name", None)) in table.columns or table.shape[1] == 1:
            return table[key] if key in table.columns else table.iloc[:, 0]
        raise InputError(f"`{name}` has {table.shape[1]} columns, but X is one. Give that column.", "bad-query")

    def _table(self, query: Any, name: str) -> Any:
        """Columns are matched by name, since some estimators go by their order alone."""
        assert self.frame is not None
        keys = self.frame.columns
        if not _is_table(query):
            return self._like_x(self._listed(query, name), [query.name] if isinstance(query, pd.Series) else None)
        given = list(query.columns)
        if not (present := [key for key in keys.unique() if key in given]):
            raise InputError(f"`{name}` has none of the columns of X, which begin {list(keys[:3])}.", "missing-column")
        table = snapshot(query if given == list(keys) else query[present], name)
        if is_polars(self._X):
            return table if is_polars(table) else to_polars(table, self._X.schema)
        table = from_polars(table) if is_polars(table) else table
        for at, key in enumerate(table.columns if keys.is_unique else []):
            table.isetitem(at, with_categories(table.iloc[:, at], self.frame[key]))
        return table

    def _listed(self, query: Any, name: str) -> list[list[Any]]:
        """The cells of rows that are dicts, Series or lists, in the order of the columns of X."""
        assert self.frame is not None
        keys = list(self.frame.columns)
        rows: Any = [query] if isinstance(query, pd.Series | Mapping) else snapshot(query, name)
        rows = list(rows.toarray() if sparse.issparse(rows) else rows)
        if rows and pd.api.types.is_scalar(rows[0]):
            rows = [[cell] for cell in rows] if len(keys) == 1 else [rows]
        for row in rows:
            if isinstance(row, pd.Series | Mapping):
                if absent := [key for key in keys if key not in row]:
                    raise InputError(f"`{name}` has no value for the columns {absent}.", "missing-column")
            elif np.size(row) != len(keys):
                raise InputError(f"`{name}` has {np.size(row)} columns, but X has {len(keys)}.", "bad-query")
        return [[row[key] for key in keys] if isinstance(row, pd.Series | Mapping) else list(row) for row in rows]

    @staticmethod
    def _rank(rows: Any) -> int:
        return len(rows.shape if hasattr(rows, "shape") else _array_of(rows).shape)

    def rebuild(self, case: Json) -> Any:
        """A batch of one, from a case that was typed into the page or that came in a record."""
        X = self._X
        if self._of_objects:
            raise InputError("The rows of X are objects, which a record or the page cannot hold. Give the query to `explain`.")
        if self.frame is not None:
            values = case.get("values", {})
            cells = [case["text"] if c.kind == "text" else values.get(c.name + INFINITE, values[c.name]) for c in self.columns]
            return self._like_x([cells])
        shape, features = np.shape(X)[1:], case["features"]
        row = np.zeros(math.prod(shape), dtype=np.float32 if getattr(X, "dtype", None) == np.float32 else float)
        row[features.get("indices", slice(None))] = features["data"]
        row[features.get("missing", [])] = np.nan
        return type(X)(row[np.newaxis]) if sparse.issparse(X) else row.reshape(1, *shape)

    def _like_x(self, rows: list[list[Any]], index: list[Any] | None = None) -> Any:
        X = self._X
        assert self.frame is not None
        columns = [typed([row[at] for row in rows], values) for at, (_, values) in enumerate(self.frame.items())]
        frame = pd.concat(columns, axis=1).set_axis(self.frame.columns, axis=1)
        if is_polars(X):
            return to_polars(frame, X.schema) if self._is_table else to_polars(frame, {frame.columns[0]: X.dtype}).to_series()
        if self._is_table:
            return frame if index in (None, [None]) else frame.set_axis(index)
        if self._of_dicts:
            return frame.dropna(axis=1).to_dict("records")
        if isinstance(X, pd.Series):
            return frame.iloc[:, 0].rename(X.name)
        array = frame.to_numpy().reshape(len(rows), *_array_of(X[:1]).shape[1:] if self._rank(X) > 1 else ())
        return array.tolist() if isinstance(X, list) else array


def _is_table(rows: Any) -> bool:
    return isinstance(rows, pd.DataFrame) or (is_polars(rows) and len(getattr(rows, "shape", ())) == 2)
