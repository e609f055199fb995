"""Make numba's disk cache notice edits to the helpers that a cached function calls.

numba stamps a cache entry with its function's own file alone, and so runs stale code after an
edit to a callee in another file. The locator here stamps it with every local source it imports.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

from msbench.identity import code, snapshot, sources
from msbench.identity.cache_folder import cache_folder, is_writable
from msbench.identity.hashing import digest, file_digest
from msbench.jit import pruning

_NUMBA_LOCATORS = (
    "UserProvidedCacheLocator,InTreeCacheLocator,UserWideCacheLocator,"
    "IPythonCacheLocator,ZipCacheLocator"
)


def activate() -> None:
    """Have numba use `Locator` in this process and in those that it starts."""
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.Locator,{_NUMBA_LOCATORS}"
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


@cache
def _own_digest() -> str:
    """Hash this package, which decides what kernels compile to."""
    return digest(*map(file_digest, sorted(Path(__file__).parent.glob("*.py"))))


@cache
def _root(chosen: str | None) -> Path:
    """Give the folder for all kernels, under the one that the user has chosen if that will do."""
    if chosen and is_writable(Path(chosen, "kernels")):
        return Path(chosen, "kernels")
    return cache_folder() / "kernels"


class Locator:
    """A numba cache locator for all code but that of installed libraries."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file = file
        self._line = function.__code__.co_firstlineno
        closure = code.module_closure(function.__module__)
        self._stamp = digest(function.__module__, code.source_digest(closure), _own_digest())
        self._folder = _root(os.environ.get("NUMBA_CACHE_DIR")) / self._stamp

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self | None:
        module = function.__module__
        has_source = os.path.exists(file) or snapshot.closure_holding(module)
        if module == "__main__" or not has_source or sources.is_library(module, file):
            return None
        locator = cls(function, file)
        locator.ensure_cache_path()
        return locator

    def get_cache_path(self) -> str:
        return str(self._folder)

    def ensure_cache_path(self) -> None:
        """Create the folder, which is the time to prune the others, or else mark it as used."""
        if self._folder.is_dir():
            with suppress(OSError):
                os.utime(self._folder)
        else:
            self._folder.mkdir(parents=True, exist_ok=True)
            pruning.prune(self._folder.parent)

    def get_source_stamp(self) -> str:
        return self._stamp

    def get_disambiguator(self) -> str:
        return str(self._line)
