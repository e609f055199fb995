"""MATLAB's own containers, structs and cell arrays, as plain arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy

from msbench import InputError


def variables(path: Path) -> dict[str, Any]:
    """The file's variables by name. The field X of a struct `data` has the name `data.X`."""
    try:
        loaded = scipy.io.loadmat(path)
    except NotImplementedError:
        raise InputError("MATLAB 7.3 files are not read. Save it with save(..., '-v7').") from None
    return _with_fields({name: v for name, v in loaded.items() if not name.startswith("__")})


def plain(variable: Any) -> Any:
    """A cell array as an array of its cells' values, and any other array as it is."""
    if isinstance(variable, scipy.io.matlab.MatlabOpaque):
        raise InputError(
            "MATLAB's tables, strings and categorical arrays are not read. "
            "Convert them with table2array or cellstr."
        )
    if variable.dtype.kind != "O":
        return variable
    return np.vectorize(_cell_value, otypes=[object])(variable)


def as_rows(arrays: dict[str, Any]) -> dict[str, Any]:
    """Transpose X and X_test if the length of y shows that they have a column for each sample."""
    X, y = arrays["X"], arrays["y"]
    length = max(y.shape)
    is_vector = np.prod(y.shape) == length
    if X.ndim == 2 and is_vector and length == X.shape[1] and X.shape[0] not in y.shape:
        return arrays | {role: arrays[role].T for role in ("X", "X_test") if role in arrays}
    return arrays


def _with_fields(named: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in named.items():
        is_struct = type(value) is np.ndarray and value.dtype.names and value.size == 1
        if is_struct:
            found |= _with_fields({f"{name}.{key}": value[key].item() for key in value.dtype.names})
        else:
            found[name] = value
    return found


def _cell_value(cell: Any) -> Any:
    """Return the one value in a cell, or None for an empty cell, which is a missing value."""
    if cell.size > 1:
        raise InputError(f"a cell holds an array of shape {cell.shape}, not one number or label.")
    return cell.item() if cell.size else None
