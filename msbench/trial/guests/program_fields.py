"""Turn a program's inputs into fields, and its fields into an answer."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from msbench.plugins.contract import Answer
from msbench.trial.guests.wire import Fields, as_field
from msbench.trial.scoring import BadAnswer


def of_inputs(inputs: Any) -> Fields:
    """Lay out the dictionary that the function of a solver with a `program` has returned."""
    if not isinstance(inputs, Mapping):
        found = type(inputs).__name__
        raise BadAnswer(f"the function should return its program's inputs as a dict, not {found}")
    fields: dict[str, np.ndarray] = {}
    for name, value in inputs.items():
        if isinstance(value, str):
            fields[name] = as_field(value)
        elif sp.issparse(value):
            fields |= _of_sparse(name, value)
        else:
            fields |= _of_dense(name, np.asarray(value))
    return fields


def answer_in(fields: Fields, shape: tuple[int, ...]) -> Answer | None:
    """Read an answer, whose `w` may come flat, row after row, in place of this shape."""
    if (w := _array("w", fields)) is None:
        return None
    is_flat = w.ndim == 1 and w.size == math.prod(shape)
    return Answer(w.reshape(shape) if is_flat else w, _array("dual", fields))


def _of_dense(name: str, array: np.ndarray) -> Fields:
    if array.dtype.kind not in "fiub" or array.ndim > 2:
        raise BadAnswer(f"the input {name} should be text, a number, a vector or a matrix")
    by_columns = array.flags.f_contiguous
    values = np.ravel(array, "F" if by_columns else "C").astype(np.float64, copy=False)
    if array.ndim == 0:
        return {name: values, f"{name}.shape": np.zeros(0, np.int32)}
    return {name: values} | (_shape(name, array, by_columns) if array.ndim == 2 else {})


def _of_sparse(name: str, matrix: Any) -> Fields:
    matrix = matrix if matrix.format == "csr" else matrix.tocsc()
    return {
        name: matrix.data.astype(np.float64, copy=False),
        f"{name}.indices": matrix.indices.astype(np.int32, copy=False),
        f"{name}.starts": matrix.indptr.astype(np.int32, copy=False),
    } | _shape(name, matrix, matrix.format == "csc")


def _shape(name: str, matrix: Any, by_columns: bool) -> dict[str, np.ndarray]:
    return {f"{name}.shape": np.array([*matrix.shape, by_columns], np.int32)}


def _array(name: str, fields: Fields) -> np.ndarray | None:
    if f"{name}.shape" not in fields:
        return fields.get(name)
    rows, columns, by_columns = fields[f"{name}.shape"]
    return fields[name].reshape((rows, columns), order="F" if by_columns else "C")
