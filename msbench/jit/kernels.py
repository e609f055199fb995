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
        from msbench.jit.compilation import compile_cached

        return compile_cached(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """Give numba the type of this kernel, so that one kernel can call another."""
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.py_func,)


def kernel(function: F) -> F:
    """Compile `function` with numba. It takes positional arguments, `Struct`s among them."""
    return cast(F, Kernel(function))
