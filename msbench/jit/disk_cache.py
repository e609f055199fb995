"""Make numba's disk cache notice edits to the helpers that a cached function calls.

numba stamps a cache entry with its function's own file alone, and so runs stale code after an
edit to a callee in another file. The locator here stamps it with every local source it imports.
"""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Self

import platformdirs

from msbench.identity import code, snapshot, sources
from msbench.identity.hashing import digest, file_digest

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


class Locator:
    """A numba cache locator for all code but that of installed libraries."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file = file
        self._line = function.__code__.co_firstlineno
        closure = code.module_closure(function.__module__)
        self._stamp = digest(function.__module__, code.source_digest(closure), _own_digest())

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
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("msbench")
        return str(Path(root, "kernels", self._stamp))

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), exist_ok=True)

    def get_source_stamp(self) -> str:
        return self._stamp

    def get_disambiguator(self) -> str:
        return str(self._line)
