"""Rows of numbers as the engine takes them: finite, and dense or CSR."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ._engine import Arrays, Json

LARGEST_FEATURE = 1e15


def as_floats(values: Any, dtype: Any = float) -> Any:
    """A dense row of numbers for each row, with NaN for whatever is missing."""
    with np.errstate(over="ignore"):
        try:
            array = np.asarray(values, dtype=dtype)
        except TypeError:
            cells = np.asarray(values, dtype=object)
            array = np.where(pd.isna(cells), np.nan, cells).astype(dtype)
    return array.reshape(len(array), -1)


def as_matrix(values: Any) -> Any:
    """A row of finite float32 numbers for each row, dense or CSR."""
    if sparse.issparse(values):
        matrix = sparse.csr_matrix(values, dtype=np.float32)
        return sparse.csr_matrix((_finite(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
    return _finite(as_floats(values, np.float32))


def _finite(array: Any) -> Any:
    if array.size == 0 or max(array.max(), -array.min()) <= LARGEST_FEATURE:
        return array
    return np.nan_to_num(array).clip(-LARGEST_FEATURE, LARGEST_FEATURE)


def arrays_of(matrix: Any) -> Arrays:
    if not sparse.issparse(matrix):
        return {"data": matrix}
    return {"data": matrix.data, **{name: getattr(matrix, name).astype(np.int32, copy=False) for name in ("indices", "indptr")}}


def recorded_features(row: Any) -> Json:
    """A sparse row as a record's `features`. JSON has no NaN, so the columns that hold one are listed."""
    missing = np.isnan(row.data)
    features = {"data": _finite(row.data[~missing]).tolist(), "indices": row.indices[~missing].tolist()}
    return {**features, "missing": row.indices[missing].tolist()} if missing.any() else features
