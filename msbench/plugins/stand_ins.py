"""Import a plugin whose libraries are only in its solver's own environment.

The harness must still read its declaration, so each missing library gets a stand-in meanwhile.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from msbench.identity import code


def import_with_stand_ins(name: str) -> ModuleType:
    """Import a module, with a stand-in for each missing library that its own code names."""
    missing: set[str] = set()
    before, closure = set(sys.modules), code.module_closure(name)
    loose = {name, *(own for own, source in closure.sources.items() if source.loose)}
    while True:
        try:
            with _standing_in_for(missing):
                module = import_module(name)
            if missing:  # A later import must not find these modules, and take them for whole.
                for own in (sys.modules.keys() - before) & loose:
                    del sys.modules[own]
            return module
        except ModuleNotFoundError as error:
            if error.name in missing or error.name not in closure.libraries:
                raise
            missing.add(str(error.name))


class _Finder(MetaPathFinder, Loader):
    def __init__(self, libraries: set[str]) -> None:
        self._libraries = libraries

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_missing = fullname.partition(".")[0] in self._libraries
        return ModuleSpec(fullname, self, is_package=True) if is_missing else None

    def create_module(self, spec: ModuleSpec) -> Any:
        from unittest.mock import MagicMock

        return MagicMock(name=spec.name, __version__="0")

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing, since a stand-in has every attribute already."""


@contextmanager
def _standing_in_for(libraries: set[str]) -> Iterator[None]:
    sys.meta_path.append(finder := _Finder(libraries))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name in [name for name in sys.modules if name.partition(".")[0] in libraries]:
            del sys.modules[name]
