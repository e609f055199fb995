"""Turn arrays, sparse matrices and data frames into the checked arrays of a data set."""

from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from msbench import InputError
from msbench_problems import labels
from msbench_problems.arrays import Array, Matrix


class NotNumbers(InputError):
    """A column holds something other than numbers."""


def as_matrix(X: Any, name: str) -> Matrix:
    """A finite float64 matrix, which is sparse if `X` is."""
    if (frame := _frame(X)) is not None:
        X = frame_values(frame, name)
    elif not sp.issparse(X):
        X = np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"{name} must be a matrix with rows and columns, but has shape {X.shape}.")
    if X.dtype.kind == "O":
        X = np.column_stack(
            [_numbers(column, f"column {j + 1} of {name}") for j, column in enumerate(X.T)]
        )
    if X.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {X.dtype.name}.")
    X = _canonical(X, name) if sp.issparse(X) else X.astype(np.float64, copy=False)
    _check_finite(X, name)
    return X


def as_target(y: Any, name: str, length: int, axis: str = "rows") -> Array:
    """Finite float64 values if every entry is a number, and otherwise labels as text."""
    y = np.atleast_1d(y.toarray() if sp.issparse(y) else np.asarray(y))
    if y.ndim == 2 and y.shape in ((length, 1), (1, length)):
        y = y.ravel()
    if y.ndim > 2 or len(y) != length:
        raise InputError(f"{name} has shape {y.shape}, but its matrix has {length} {axis}.")
    if y.dtype.kind in "OUST":
        y = _numbers_or_labels(y, name)
        if y.dtype.kind == "U":
            return y
    if y.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers or text, not {y.dtype.name}.")
    y = np.ascontiguousarray(y, dtype=np.float64)
    _check_finite(y, name)
    return y


def frame_values(frame: Any, name: str) -> Array:
    """The numbers in a pandas data frame, whatever their types, with NaN for a missing one."""
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes):
        return frame.to_numpy(np.float64)
    return np.column_stack(
        [_numbers(np.asarray(column), f"column {key!r} of {name}") for key, column in frame.items()]
    )


def with_columns_of(training: Any, test: Any, name: str) -> Any:
    """`test` with the columns of `training`, in their order, if both name their columns."""
    first, second = _frame(training), _frame(test)
    if first is None or second is None or _is_numbered(first) != _is_numbered(second):
        return test
    return second.iloc[:, positions_by_name(list(first.columns), list(second.columns), name)]


def positions_by_name(wanted: list[Hashable], present: list[Hashable], owner: str) -> list[int]:
    """Where each wanted column is among those that `owner` has."""
    if wanted == present:
        return list(range(len(wanted)))
    places: dict[Hashable, list[int]] = {}
    for j, column in enumerate(present):
        places.setdefault(column, []).append(j)
    positions: dict[Hashable, int] = {}
    for column in wanted:
        if column not in places:
            raise InputError(f"{owner} has no column {column!r}, which the training data has.")
        if len(places[column]) > 1 or column in positions:
            raise InputError(
                f"several columns are named {column!r}, so {owner} must have the same columns as "
                "the training data, in the same order."
            )
        positions[column] = places[column][0]
    return list(positions.values())


def _frame(table: Any) -> Any:
    """A table of pandas, Arrow or Polars as a pandas data frame. Anything else gives None."""
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    return table if hasattr(table, "iloc") and table.ndim == 2 else None


def _is_numbered(frame: Any) -> bool:
    return frame.columns.dtype.kind == "i"


def _numbers(column: Array, place: str) -> Array:
    if column.dtype.kind in "fiub":
        return column.astype(np.float64)
    if column.dtype.kind != "O":
        raise NotNumbers(f"{place} holds {column.dtype.name}, not numbers.")
    values = np.full(len(column), np.nan)
    for row in np.flatnonzero(~_is_missing(column)):
        value = _number(column[row])
        if value is None:
            raise NotNumbers(f"{place} has {column[row]!r} in row {row + 1}, which is no number.")
        values[row] = value
    return values


def _number(entry: Any) -> float | None:
    if isinstance(entry, str):
        return labels.number_in(entry)
    return float(entry) if isinstance(entry, (Real, Decimal, np.bool_)) else None


def _is_missing(entries: Array) -> Array:
    import pandas as pd  # It is slow to load, and arrays of plain numbers never get here.

    return pd.isna(entries)


def _numbers_or_labels(y: Array, name: str) -> Array:
    entries = y.astype(object).ravel()
    if y.dtype.kind == "O":
        entries[_is_missing(entries)] = ""
    distinct, positions = np.unique([_text(entry, name) for entry in entries], return_inverse=True)
    spellings = np.array([labels.spelling(text) for text in distinct])
    text = spellings[positions].reshape(y.shape)
    if (missing := np.isin(text, ("", "nan"))).any():
        raise InputError(
            f"{name} has NaN (a missing value) in row {np.argwhere(missing)[0, 0] + 1}."
        )
    values = [labels.number_in(label) for label in spellings]
    return text if None in values else np.array(values)[positions].reshape(y.shape)


def _text(entry: Any, name: str) -> str:
    if isinstance(entry, bytes):
        return entry.decode(errors="backslashreplace")
    if isinstance(entry, (list, np.ndarray)):
        raise InputError(f"each entry of {name} must be one number or label, not several.")
    if isinstance(entry, str):
        return entry
    value = _number(entry)
    return str(entry if value is None else value)


def _canonical(X: Any, name: str) -> Matrix:
    """Check a sparse matrix, and return it as float64 CSR or CSC with int32 indices."""
    if max(X.shape) > max(10**7, 100 * X.nnz):
        raise InputError(
            f"{name} declares the shape {X.shape[0]:,} × {X.shape[1]:,} for {X.nnz:,} entries. "
            "Is an index wrong? If not, renumber the features."
        )
    try:
        if X.format in ("csr", "csc"):
            X.check_format()  # Kernels trust the indices.
    except ValueError as error:
        raise InputError(f"{name} is a malformed sparse matrix: {error}.") from None
    X = (sp.csc_array if X.format == "csc" else sp.csr_array)(X.astype(np.float64, copy=False))
    if not X.has_canonical_format:
        X = X.copy()  # The caller's matrix stays as it is.
        X.sum_duplicates()
    if max(X.nnz + X.shape[0], *X.shape) >= 2**31 - 1:
        raise InputError(f"{name} has shape {X.shape} and {X.nnz} entries; the limit is 2^31.")
    X.indices, X.indptr = sp.safely_cast_index_arrays(X, np.int32)
    return X


def _check_finite(values: Matrix, name: str) -> None:
    if np.isfinite(values.data if sp.issparse(values) else values).all():
        return
    entries = sp.coo_array(values.reshape(values.shape[0], -1)).tocsr().tocoo()
    first = np.argmin(np.isfinite(entries.data))
    column = f", column {entries.col[first] + 1}" if values.ndim == 2 else ""
    what = "NaN (a missing value)" if np.isnan(entries.data[first]) else "inf (an infinite value)"
    raise InputError(f"{name} has {what} in row {entries.row[first] + 1}{column}.")
