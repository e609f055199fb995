"""Compile a kernel with numba, through a disk cache that processes can share."""

import inspect
import os
from collections.abc import Callable
from typing import Any

import numba
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock

from msbench.identity.objects import is_importable
from msbench.jit import blas, disk_cache, series  # noqa: F401  (Two only register with numba.)
from msbench.jit.intrinsics import OPTIONS


def compile_cached(function: Callable[..., Any]) -> Any:
    """Make a dispatcher whose disk cache is written by one process at a time."""
    disk_cache.activate()
    cached = is_importable(function) and os.path.exists(inspect.getfile(function))
    # A kernel that is first called from an inlined method would otherwise be inlined everywhere.
    own = {"cache": cached, "nogil": True, "forceinline": False, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**own, **OPTIONS)(function)
    if cached:
        lock = FileLock(os.path.join(dispatcher.stats.cache_path, f"{function.__name__}.lock"))
        unlocked = dispatcher.compile

        def compile_locked(signature: Any) -> Any:
            # numba's own lock comes first, since the harness stops its clock on that one.
            with global_compiler_lock, lock:
                return unlocked(signature)

        dispatcher.compile = compile_locked
    return dispatcher
