"""The user's own rows and labels, and the names by which the engine knows them."""

import copy
import datetime
import numbers
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool, is_bool_dtype, is_hashable
from scipy import sparse

from ._errors import InputError

# The engine reads labels and ids as people write them in files, and so sets aside case, spacing and these spellings.
MISSING = {"na", "n/a", "nan", "nat", "null"}
TRUTHS = {"1", "true", "yes", "y", "t", "0", "false", "no", "n", "f"}
PLAIN_LABEL = re.compile(r"0|-?[1-9][0-9]{0,14}|[^\W\d](\S| (?=\S))*(?<!\.)|[<>=_]+\w+")
IMMUTABLE = (str, bytes, numbers.Number, np.generic, datetime.date, datetime.timedelta, type(None), type(pd.NA))


def count_of(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def is_polars(rows: Any) -> bool:
    return type(rows).__module__.startswith("polars.")


def copied(value: Any) -> Any:
    """A deep copy, or the value itself if it cannot be copied, as a CatBoost Pool cannot."""
    try:
        return copy.deepcopy(value)
    except Exception:
        return value


def _has_mutable(cells: Any) -> bool:
    return not all(issubclass(kind, IMMUTABLE) for kind in set(map(type, cells)))


def take(rows: Any, positions: Any) -> Any:
    """These rows in the same kind of container. They share nothing with the original, so an estimator may change them."""
    positions = np.asarray(positions, dtype=np.intp)
    if not hasattr(rows, "shape"):
        listed = [rows[at] for at in positions.tolist()]
        return copied(listed) if _has_mutable(listed) else listed
    if not isinstance(rows, pd.DataFrame | pd.Series):
        taken = rows[positions]
        return copied(taken) if isinstance(taken, np.ndarray) and taken.dtype == object and _has_mutable(taken.flat) else taken
    taken = rows.take(positions).copy()
    if isinstance(taken, pd.Series):
        return taken.map(copied) if taken.dtype == object and _has_mutable(taken) else taken
    for at in np.flatnonzero(taken.dtypes == np.dtype(object)):
        if _has_mutable(cells := taken.iloc[:, at]):
            taken.isetitem(at, cells.map(copied).to_numpy())
    return taken


def copy_of(rows: Any) -> Any:
    return take(rows, np.arange(count_of(rows)))


def snapshot(rows: Any, name: str) -> Any:
    """A copy, so that later changes to the user's object change no answer."""
    if sparse.issparse(rows):
        return rows.copy() if rows.format in ("csr", "csc") else rows.tocsr()
    if type(rows).__module__.startswith("pyarrow."):
        return rows.to_pandas()
    is_sequence = hasattr(rows, "__getitem__") and hasattr(rows, "__len__") and getattr(rows, "ndim", 1) > 0
    if isinstance(rows, str | bytes | Mapping) or not is_sequence:
        raise InputError(f"`{name}` is a {type(rows).__name__}. Give a DataFrame, a Series, an array or a list.", "bad-value")
    return copy_of(rows)


def index_of(rows: Any) -> pd.Index:
    return rows.index if isinstance(rows, pd.DataFrame | pd.Series) else pd.RangeIndex(count_of(rows))


def aligned(values: Any, rows: Any, name: str, code: str = "bad-value") -> list[Any]:
    """A value for each of the rows. A dict goes by their index, as a Series does if they are pandas too. Others go in order."""
    index = index_of(rows)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, Mapping):
        if absent := [key for key in index if key not in values]:
            raise InputError(f"`{name}` has nothing for the row {absent[0]!r}. Give a value for each row.", code)
        return [values[key] for key in index]
    if isinstance(values, pd.Series) and isinstance(rows, pd.DataFrame | pd.Series) and not values.index.equals(index):
        if values.index.is_unique and index.isin(values.index).all():
            return list(values.loc[index])
        if not (_is_default(values.index) or _is_default(index)):
            raise InputError(
                f"`{name}` is a Series with another index than its rows. Give it theirs, or give a list.", "bad-value"
            )
    listed = list(np.asarray(values, dtype=object).ravel())
    if len(listed) != len(index):
        raise InputError(f"`{name}` has {len(listed)} values for {len(index)} rows. Give one for each.", code)
    return listed


def printable(value: object) -> str:
    return unicodedata.normalize("NFC", str(value)).encode(errors="replace").decode().strip()


def name_of(value: object) -> str:
    """An index value as a person would write it."""
    if isinstance(value, tuple):
        return " / ".join(map(name_of, value))
    return printable(value).removesuffix(" 00:00:00" if isinstance(value, pd.Timestamp) else "").replace("\ufeff", "").strip()


class Ids:
    """The index of X. The engine knows a row by its index value if those are all distinct, and else by its position."""

    def __init__(self, X: Any) -> None:
        self._X, self.index = X, index_of(X)
        names = [name_of(value) for value in self.index]
        self._positions = np.arange(len(names))
        self.names = names if all(names) and len(set(names)) == len(names) else [str(row) for row in range(len(names))]

    def of(self, rows: list[int]) -> list[Any]:
        return list(self.index[rows])

    def rows_of(self, value: Any, keyword: str) -> list[int]:
        """As in `X.drop`, a value stands for every row that has it."""
        try:
            return list(np.atleast_1d(self._positions[self.index.get_loc(value)]))
        except (KeyError, TypeError, pd.errors.InvalidIndexError):
            message = f"`{keyword}` names {value!r}, which is not in the index of X. That begins {list(self.index[:3])}."
            raise InputError(message, "bad-id") from None

    def rows_in(self, values: Any, keyword: str) -> list[int]:
        """The rows that the user names: by a collection of index values, by a mask, or as a part of X."""
        if not pd.api.types.is_list_like(values):
            raise InputError(f"`{keyword}` is {values!r}. It must be a list of values from the index of X, or a mask.")
        if isinstance(values := self.squeezed(values), pd.DataFrame):
            if values.shape[1] and all(map(is_bool_dtype, values.dtypes)) and not self._has_columns_of(values):
                raise InputError(f"`{keyword}` is a table of booleans. Give one for each row, as from `.any(axis=1)`.")
            values = values.index
        elif isinstance(values, tuple) and isinstance(self.index, pd.MultiIndex) and is_hashable(values) and values in self.index:
            values = [values]
        if isinstance(values, Mapping):
            values = [key for key, value in values.items() if value or not is_bool(value)]
        listed = list(values)
        if is_mask(listed) and not is_bool_dtype(self.index):
            return [
                row
                for row, marked in enumerate(aligned(values if isinstance(values, pd.Series) else listed, self._X, keyword))
                if is_bool(marked) and marked
            ]
        if len(listed) == len(self.index) > 2 and all(pd.api.types.is_number(value) and value in (0, 1) for value in listed):
            raise InputError(f"`{keyword}` has a 0 or a 1 for each row. Give a mask of booleans, or values from the index of X.")
        if isinstance(values, pd.Series) and self._is_part_of_a_column(values):
            raise InputError(
                f"`{keyword}` is a Series whose index and values could both name rows. Give its `.index` or `.tolist()`."
            )
        return [row for value in listed for row in self.rows_of(value, keyword)]

    def squeezed(self, values: Any) -> Any:
        """A table of one column is a Series, such as a mask or new labels, unless it is a part of X."""
        is_series = isinstance(values, pd.DataFrame) and values.shape[1] == 1 and not self._has_columns_of(values)
        return values.iloc[:, 0] if is_series else values

    def _has_columns_of(self, table: pd.DataFrame) -> bool:
        return isinstance(self._X, pd.DataFrame) and set(table.dtypes.items()) <= set(self._X.dtypes.items())

    def _is_part_of_a_column(self, values: pd.Series) -> bool:
        is_list = _is_default(values.index) and (values.name is None or (values.is_unique and not values.isin([0, 1]).all()))
        return not is_list and list(values) != list(values.index) and bool(values.index.isin(self.index).all())

    def names_of(self, values: Any, keyword: str) -> list[str] | None:
        return None if values is None else [self.names[row] for row in self.rows_in(values, keyword)]

    def by_row(self, values: Any, keyword: str) -> dict[int, Any]:
        """A dict or a Series by index value, as a dict by position."""
        if isinstance(values, pd.Series) and values.index.equals(self.index):
            return dict(enumerate(values))
        return {row: value for key, value in values.items() for row in self.rows_of(key, keyword)}


def _is_default(index: pd.Index) -> bool:
    return bool(index.equals(pd.RangeIndex(len(index))))


def is_mask(values: Any) -> bool:
    return any(map(is_bool, values)) and all(is_bool(value) or value is None or value is pd.NA for value in values)


def _label_names(classes: list[Any]) -> list[str]:
    names = [printable(int(label) if isinstance(label, float) and label.is_integer() else label) for label in classes]
    keys = {unicodedata.normalize("NFKC", name).lower() for name in names}
    plain = all(PLAIN_LABEL.fullmatch(key) for key in keys) and len(keys) == len(names) and not keys & MISSING
    if plain and not (len(keys) > 2 and keys <= TRUTHS):
        return names
    return [printable(f"class {at}: {label!r}") for at, label in enumerate(classes)]


class Labels:
    """`classes` are the user's values in sort order, `names` the engine's for them, and `codes` each row's class."""

    def __init__(self, y: Any) -> None:
        self._y = y
        values = np.asarray(y, dtype=object)
        if values.ndim != 1 and values.shape[1:] != (1,):
            raise InputError(f"`y` has the shape {values.shape}. Give one label for each row.", "bad-labels")
        codes, classes = pd.factorize(values.ravel(), sort=True)
        if (codes < 0).any():
            raise InputError(f"`y` has no label at position {codes.argmin()}. Fill it in, or drop the row.", "bad-labels")
        if len(classes) < 2:
            raise InputError(f"`y` has only the labels {list(classes)}. Give rows of two classes or more.", "bad-labels")
        self.codes: NDArray[np.intp] = codes
        self.classes = [label.item() if isinstance(label, np.generic) else label for label in classes]
        self.names = _label_names(self.classes)
        self._name_of = dict(zip(self.classes, self.names, strict=True))
        self._code_of = {name: code for code, name in enumerate(self.names)}
        self._first_rows = np.unique(codes, return_index=True)[1]

    def known_name(self, label: Any) -> str | None:
        return self._name_of.get(label) if is_hashable(label) else None

    def name_of(self, label: Any, source: str) -> str:
        if (name := self.known_name(label)) is None:
            raise InputError(f"{source} {label!r}, which is not a label. `y` has {self.classes}.", "bad-labels")
        return name

    def code_of(self, label: Any, source: str) -> int:
        return self._code_of[self.name_of(label, source)]

    def names_at(self, rows: Sequence[int]) -> list[Any]:
        return [self.names[code] for code in self.codes[np.asarray(rows, dtype=np.intp)]]

    def at(self, rows: Sequence[int]) -> list[Any]:
        return [self.classes[code] for code in self.codes[np.asarray(rows, dtype=np.intp)]]

    def value_of(self, name: str) -> Any:
        return self.classes[self._code_of[name]]

    def for_training(self, rows: Sequence[int], names: Sequence[str]) -> Any:
        """The user's own y at these rows. A new label is copied from a row that has it, which keeps its type."""
        positions, codes = np.asarray(rows, dtype=np.intp), np.array([self._code_of[name] for name in names], dtype=np.intp)
        y = take(self._y, np.where(codes == self.codes[positions], positions, self._first_rows[codes]))
        return y.set_axis(self._y.index[positions]) if isinstance(y, pd.Series | pd.DataFrame) else y
