"""The user's own rows and labels, and the names by which the engine knows them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing

from ._errors import InputError

# The engine reads labels and ids as people write them in files, and so sets aside case, spacing and these spellings.
MISSING = {"na", "n/a", "nan", "nat", "null"}
TRUTHS = {"1", "true", "yes", "y", "t", "0", "false", "no", "n", "f"}
PLAIN_LABEL = re.compile(r"0|-?[1-9][0-9]{0,14}|[^\W\d](\S| (?=\S))*(?<!\.)|[<>=_]+\w+")


def count_of(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def take(rows: Any, positions: Any) -> Any:
    """A copy of these rows, in the same kind of container."""
    return _safe_indexing(rows, np.asarray(positions, dtype=np.intp))


def snapshot(rows: Any, name: str) -> Any:
    """A copy, so that later changes to the user's object change no answer."""
    if sparse.issparse(rows):
        return rows.copy() if rows.format in ("csr", "csc") else rows.tocsr()
    if isinstance(rows, str | bytes | Mapping) or not hasattr(rows, "__getitem__") or getattr(rows, "ndim", 1) == 0:
        raise InputError(f"`{name}` is a {type(rows).__name__}. Give a DataFrame, a Series, an array or a list.", "bad-value")
    return take(rows, np.arange(count_of(rows)))


def index_of(rows: Any) -> pd.Index:
    return rows.index if isinstance(rows, pd.DataFrame | pd.Series) else pd.RangeIndex(count_of(rows))


def printable(value: object) -> str:
    return unicodedata.normalize("NFC", str(value)).encode(errors="replace").decode().strip()


def name_of(value: object) -> str:
    """An index value as a person would write it."""
    if isinstance(value, tuple):
        return " / ".join(map(name_of, value))
    return printable(value).removesuffix(" 00:00:00" if isinstance(value, pd.Timestamp) else "").replace("\ufeff", "").strip()


class Ids:
    """The index of X. The engine knows a row by its index value if those are all distinct, and else by its position."""

    def __init__(self, index: pd.Index) -> None:
        self.index = index
        names = [name_of(value) for value in index]
        self._positions = np.arange(len(index))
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

    def names_of(self, values: Iterable[Any] | None, keyword: str) -> list[str] | None:
        if values is None:
            return None
        if not pd.api.types.is_list_like(values):
            raise InputError(f"`{keyword}` is {values!r}. It must be a list of values from the index of X.")
        values = list(values)
        if not pd.api.types.is_bool_dtype(self.index) and any(isinstance(value, bool | np.bool_) for value in values):
            raise InputError(f"`{keyword}` is a mask. Give values from the index of X, as in `X.index[mask]`.")
        return [self.names[row] for value in values for row in self.rows_of(value, keyword)]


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
        return self._name_of.get(label) if pd.api.types.is_hashable(label) else None

    def name_of(self, label: Any, source: str) -> str:
        if (name := self.known_name(label)) is None:
            raise InputError(f"{source} {label!r}, which is not a label. `y` has {self.classes}.", "bad-labels")
        return name

    def value_of(self, name: str) -> Any:
        return self.classes[self._code_of[name]]

    def for_training(self, rows: list[int], names: list[str]) -> Any:
        """The user's own y at these rows. A new label is copied from a row that has it, which keeps its type."""
        codes = np.array([self._code_of[name] for name in names])
        y = take(self._y, np.where(codes == self.codes[rows], rows, self._first_rows[codes]))
        return y.set_axis(self._y.index[rows]) if isinstance(y, pd.Series | pd.DataFrame) else y
