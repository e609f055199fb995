"""`@kernel`: numba's `njit` with a safe disk cache, which imports numba only when called."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class Kernel:
    """A function that is compiled, or loaded from the disk cache, when it is first called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function

    @functools.cached_property
    def dispatcher(self) -> Any:
        from msbench.jit.extension import compile_cached

        return compile_cached(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.py_func,)


def kernel(function: F) -> F:
    """Compile `function` with numba. It takes positional arguments, `Struct`s among them."""
    return cast(F, Kernel(function))


def prefetch(array: Any, index: int) -> None:
    """In a kernel, start to load the cache line of element `index` of a contiguous array.

    The index counts elements from the start of the array's memory, and may be out of bounds.
    """
