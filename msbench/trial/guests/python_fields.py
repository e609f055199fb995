"""Send Python's objects between environments whose NumPy and SciPy may differ in version.

Their own pickles are tied to a version, so their objects travel as what they are made of.
"""

import io
import pickle
from typing import Any

import cloudpickle
import numpy as np
import scipy.sparse as sp

from msbench.trial.guests.wire import Fields, as_field


def encoded(value: Any) -> Fields:
    """Give an object as a pickle, and a field for each of its arrays."""
    stream = io.BytesIO()
    pickler = _Pickler(stream)
    pickler.dump(value)
    return {"pickle": as_field(stream.getvalue())} | pickler.arrays


def decoded(fields: Fields) -> Any:
    return _Unpickler(fields).load()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.arrays: dict[str, np.ndarray] = {}
        # Each array is kept too, so that no later object gets its id.
        self._names: dict[int, tuple[str, np.ndarray]] = {}

    def persistent_id(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype.hasobject:
            return None
        name, _ = self._names.setdefault(id(value), (f"array {len(self._names)}", value))
        order: Any = "F" if value.flags.f_contiguous else "C"
        if name not in self.arrays:
            self.arrays[name] = np.ravel(value, order).view("u1")
        return name, value.dtype, value.shape, order

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return _scalar, (np.asarray(value),)
        if isinstance(value, np.random.Generator):
            return _generator, (value.bit_generator.state,)
        if sp.issparse(value) and value.format in ("csr", "csc"):
            parts = value.data, value.indices, value.indptr
            return _sparse, (type(value).__name__, parts, value.shape)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, fields: Fields) -> None:
        super().__init__(io.BytesIO(fields["pickle"].tobytes()))
        self._fields = fields

    def persistent_load(self, description: Any) -> np.ndarray:
        name, dtype, shape, order = description
        return self._fields[name].view(dtype).reshape(shape, order=order)


def _scalar(array: np.ndarray) -> Any:
    return array[()]


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return np.random.Generator(bits)


def _sparse(class_name: str, parts: tuple[np.ndarray, ...], shape: tuple[int, int]) -> Any:
    return getattr(sp, class_name)(parts, shape=shape)
