"""`Struct`: a frozen dataclass whose fields and methods also work inside numba functions."""

import dataclasses
from functools import cache
from typing import Any, dataclass_transform


@cache
def _struct_types() -> Any:
    """Import the module that needs numba. An import statement would cost a microsecond a call."""
    from msbench.jit import struct_types

    return struct_types


class _TypeOnDemand:
    """Finds a struct's numba type once. Python 3.11's `cached_property` would take a lock."""

    def __get__(self, struct: Any, owner: type) -> Any:
        if struct is None:
            return self
        found = vars(struct)["_numba_type_"] = _struct_types().type_of(struct)
        return found


@dataclass_transform(frozen_default=True, eq_default=False)
class Struct:
    """Subclasses are frozen dataclasses of numbers, arrays and other structs.

    A kernel is compiled once for each class that it meets, with the methods that it calls
    inlined. Unlike kernels over jitclasses, it then loads from the disk cache. It borrows the
    struct's arrays, so a view of one that it returns lives only as long as the struct.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)

    _numba_type_ = _TypeOnDemand()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_numba_type_"}
