"""Import plugin files and their helpers from the text that was read when the sweep began.

Every process then runs exactly the code that the trials' ids describe, whatever is edited later.
"""

import sys
from collections.abc import Mapping, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from types import CodeType, ModuleType

from msbench.identity.sources import Closure, Source


class _Loader(SourceFileLoader):
    def __init__(self, source: Source) -> None:
        super().__init__(source.name, str(source.path))
        self._content = source.content

    def get_source(self, fullname: str) -> str:
        """Give tracebacks their lines, also on a machine that does not have the file."""
        return decode_source(self._content)

    def get_code(self, fullname: str | None) -> CodeType:
        # Never through a .pyc, which misses an edit that keeps the size within one second.
        return compile(self._content, self.path, "exec", dont_inherit=True)


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.closures: Mapping[str, Closure] = {}
        self.sources: dict[str, Source] = {}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        source = self.sources.get(fullname)
        if source is None:
            return None
        spec: ModuleSpec | None = ModuleSpec(fullname, None)
        if source.path:
            loader = _Loader(source) if source.path.endswith(".py") else None
            spec = spec_from_file_location(fullname, source.path, loader=loader)
        assert spec is not None
        spec.loader_state = source
        spec.submodule_search_locations = list(source.package_folders or ()) or None
        return spec


_FINDER = _Finder()


def install(closures: Mapping[str, Closure]) -> None:
    """Make `import` find these plugin files and their helpers, in place of any installed before."""
    sources = {
        name: source
        for closure in closures.values()
        for name, source in closure.sources.items()
        if source.loose
    }
    if sources != _FINDER.sources:
        for name in (*_FINDER.sources, *sources):
            sys.modules.pop(name, None)
    _FINDER.closures, _FINDER.sources = closures, sources
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def installed() -> Mapping[str, Closure]:
    """The plugin files that `install` was last given."""
    return _FINDER.closures


def closure_holding(name: str) -> Closure | None:
    """The closure of the plugin file that is module `name`, or that imports it as a helper."""
    if name not in _FINDER.sources:
        return None
    holders = (closure for closure in _FINDER.closures.values() if name in closure.sources)
    return _FINDER.closures.get(name) or next(holders)
