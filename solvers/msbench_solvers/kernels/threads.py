"""Share a pass among as many threads as BLAS may use, which is the trial's `threads`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


def thread_count() -> int:
    return min((library.num_threads for library in _blas_libraries()), default=1)


def in_parts(function: Callable[[int, int], T], count: int) -> list[T]:
    """Split `count` items into a range for each thread, and call `function(start, stop)` on each.

    The function must release the GIL. The results come in the order of the ranges.
    """
    threads = thread_count()
    edges = [count * part // threads for part in range(threads + 1)]
    function(0, 0)  # Its kernels compile or load here, in one thread.
    others = _pool(threads, os.getpid()).map(function, edges[1:-1], edges[2:])
    return [function(edges[0], edges[1]), *others]


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Return a pool that is reused, since starting a thread can cost more than a pass.

    `process` is only part of the cache's key: a forked process needs a pool of its own.
    """
    return ThreadPoolExecutor(threads)


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
