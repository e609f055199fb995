"""Describe a live object, such as a function from a notebook, which has no source file."""

import dataclasses
import dis
import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

import cloudpickle
import numpy as np
import scipy

from msbench.identity.hashing import digest


def is_importable(value: Any) -> bool:
    """Whether another process gets this function or class by importing its module."""
    return value.__module__ != "__main__" and "<locals>" not in value.__qualname__


def _is_numeric_array(value: Any) -> bool:
    is_array = type(value) is np.ndarray or scipy.sparse.issparse(value)
    return is_array and value.dtype.kind in "biufcU"


class ObjectWalk:
    """Collects the bytecode and values that an object depends on, down to importable modules."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        #: A hash of each array's content, and apart from that how each lies in memory.
        self.arrays: list[str] = []
        self.layouts: list[str] = []
        self._seen: dict[int, Any] = {}

    def parts(self, value: Any) -> Iterator[str | bytes]:
        """Yield texts that are all equal for two values only if those behave alike."""
        if inspect.ismodule(value):
            self.modules.add(value.__name__)
            return
        if hasattr(value, "py_func"):  # A numba function.
            yield from self.parts(getattr(value, "targetoptions", {}))
            value = value.py_func
        if inspect.isfunction(value) or inspect.isclass(value):
            yield value.__name__
            if is_importable(value):
                self.modules.add(value.__module__)
            elif id(value) not in self._seen:
                self._seen[id(value)] = value
                yield from (
                    self._function(value) if inspect.isfunction(value) else self._class(value)
                )
        elif isinstance(value, (property, staticmethod, classmethod)):
            yield from self.parts(value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, (list, tuple, dict)):
            for item in value.items() if isinstance(value, dict) else value:
                yield from self.parts(item)
        elif _is_numeric_array(value):
            yield self._array(value)
        elif isinstance(value, (set, frozenset)):
            yield repr(sorted(map(repr, value)))
        elif dataclasses.is_dataclass(value):
            yield from self.parts(
                [type(value), [getattr(value, f.name) for f in dataclasses.fields(value)]]
            )
        elif not is_importable(type(value)) and hasattr(value, "__dict__"):
            # Its pickle would hold a random identifier for its class.
            yield from self.parts([type(value), vars(value)])
        else:
            yield hashlib.sha256(cloudpickle.dumps(value)).digest()

    def _array(self, array: Any) -> str:
        if isinstance(array, np.ndarray):
            self.layouts.append(str(array.flags.c_contiguous))
            buffers = [array]
        else:
            self.layouts.append(array.format)
            rows = array.tocsr()
            buffers = [rows.data, rows.indices, rows.indptr]
        hashes = [hashlib.sha256(np.ascontiguousarray(buffer).data).digest() for buffer in buffers]
        self.arrays.append(digest(str(array.shape), str(array.dtype), *hashes))
        return self.arrays[-1]

    def _function(self, function: Any) -> Iterator[str | bytes]:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        yield from self.parts([function.__defaults__, function.__kwdefaults__, cells])
        yield from self._code(function.__code__, function.__globals__)

    def _code(self, code: CodeType, namespace: dict[str, Any]) -> Iterator[str | bytes]:
        yield code.co_code
        yield repr(code.co_names)
        for constant in code.co_consts:
            is_code = isinstance(constant, CodeType)
            yield from self._code(constant, namespace) if is_code else self.parts(constant)
        for instruction in dis.get_instructions(code):
            if instruction.opname == "IMPORT_NAME":
                self.modules.add(instruction.argval)
            elif instruction.opname == "LOAD_GLOBAL" and instruction.argval in namespace:
                yield from self.parts(namespace[instruction.argval])

    def _class(self, cls: type) -> Iterator[str | bytes]:
        yield from self.parts(cls.__bases__)
        for name, member in vars(cls).items():
            if not name.startswith(("__", "_abc_")) or name in ("__init__", "__call__"):
                yield from self.parts((name, member))
