"""Undo what a solver has changed in its process's settings, before anything else runs there.

Other solvers run in other processes, whatever this one does. This protects the solver's own later
trials, and the caller of an inline sweep.
"""

import gc
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS",
    "JULIA_NUM_THREADS",
)  # fmt: skip


def for_solvers(threads: int) -> dict[str, str]:
    """Give the environment variables for a new process in which solvers run.

    They set the thread count and repeatable hashing, and lack the malloc tuning of Dask's nanny.
    """
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("MALLOC_")}
    # OpenBLAS's idle threads would spin on the cores that a solver's own threads need.
    fixed = {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1", "OPENBLAS_THREAD_TIMEOUT": "16"}
    return inherited | fixed | dict.fromkeys(_THREAD_VARIABLES, str(threads))


class _Setting(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], object]


def _write_environment(variables: dict[bytes, bytes]) -> None:
    os.environb.clear()
    os.environb.update(variables)


def _write_warning_filters(filters: list[Any]) -> None:
    warnings.resetwarnings()
    vars(warnings)["filters"].extend(filters)


def _write_streams(streams: tuple[Any, Any, Any]) -> None:
    sys.stdin, sys.stdout, sys.stderr = streams


def _read_folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:  # The solver went into a folder, and deleted it.
        return None


_SETTINGS = [
    _Setting(_read_folder, os.chdir),
    # The public view decodes every variable, which would cost a trivial trial a tenth more.
    _Setting(lambda: dict(vars(os.environ)["_data"]), _write_environment),
    _Setting(gc.isenabled, lambda is_enabled: gc.enable() if is_enabled else gc.disable()),
    _Setting(gc.get_threshold, lambda thresholds: gc.set_threshold(*thresholds)),
    _Setting(lambda: list(warnings.filters), _write_warning_filters),
    _Setting(lambda: (sys.stdin, sys.stdout, sys.stderr), _write_streams),
    _Setting(sys.getrecursionlimit, sys.setrecursionlimit),
    _Setting(sys.getswitchinterval, sys.setswitchinterval),
]
if sys.platform == "linux":
    _SETTINGS.append(
        _Setting(lambda: os.sched_getaffinity(0), lambda cores: os.sched_setaffinity(0, cores))
    )


class ProcessSettings:
    """The settings as they are when this is made."""

    def __init__(self) -> None:
        self._values = [setting.read() for setting in _SETTINGS]

    def restore(self) -> None:
        for setting, value in zip(_SETTINGS, self._values, strict=True):
            if setting.read() != value:
                with suppress(OSError, TypeError):  # The folder that it was in may be gone.
                    setting.write(value)
