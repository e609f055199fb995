"""Share a pass among as many threads as BLAS may use, which is the trial's `threads`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


def in_parts(function: Callable[[int, int], T], count: int) -> list[T]:
    """`function(start, stop)` of ranges that cover `count` items. It must release the GIL."""
    threads = min((library.num_threads for library in _blas_libraries()), default=1)
    edges = [count * part // threads for part in range(threads + 1)]
    function(0, 0)  # Its kernels compile or load here, in one thread.
    others = _pool(threads, os.getpid()).map(function, edges[1:-1], edges[2:])
    return [function(edges[0], edges[1]), *others]


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, since a new thread can cost more than a pass. A forked process needs its own."""
    return ThreadPoolExecutor(threads)


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
