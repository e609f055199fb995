"""`Struct`: a frozen dataclass whose fields and methods also work inside numba functions."""

import dataclasses
from functools import cached_property
from typing import Any, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Struct:
    """Subclasses are frozen dataclasses of numbers, arrays and other structs.

    A kernel is compiled once for each class that it meets, with the methods that it calls
    inlined. Unlike kernels over jitclasses, it then loads from the disk cache. It borrows the
    struct's arrays, so a view of one that it returns lives only as long as the struct.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)

    @cached_property
    def _numba_type_(self) -> Any:
        from msbench.jit.struct_types import type_of

        return type_of(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_numba_type_"}
