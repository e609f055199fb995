"""Fingerprints of plugins: two are equal only if nothing that could change a result differs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from msbench.identity import snapshot, sources
from msbench.identity.hashing import digest
from msbench.identity.libraries import InstalledLibraries, Library
from msbench.identity.objects import ObjectWalk
from msbench.identity.sources import Closure


@dataclass(frozen=True)
class Fingerprint:
    """What a plugin is made of."""

    #: A hash of its source, and of all the source that it imports.
    code: str
    libraries: Mapping[str, Library]
    #: The versions that a worker must have installed. It is sent the source of the others.
    required: Mapping[str, str]
    #: The importable modules that it was taken from.
    modules: tuple[str, ...]
    #: A hash of the arrays that a live object holds, or empty if it holds none.
    content: str = ""

    @cached_property
    def libraries_digest(self) -> str:
        return digest(repr(self.libraries))

    @cached_property
    def versions(self) -> dict[str, str]:
        return {name: library.version for name, library in self.libraries.items()}


def of_module(name: str, environment: InstalledLibraries) -> Fingerprint:
    """Take the fingerprint of all that a module defines."""
    closure = module_closure(name)
    libraries, required = _libraries([closure], environment)
    return Fingerprint(source_digest(closure), libraries, required, (name,))


def of_object(value: Any, environment: InstalledLibraries, is_data: bool) -> Fingerprint:
    """Take the fingerprint of a live object, such as a function from a notebook.

    How the arrays of a data source lie in memory does not count, since each solver is handed them
    in the layout that it declares.
    """
    walk = ObjectWalk()
    parts = list(walk.parts(value))
    closures = {name: module_closure(name) for name in sorted(walk.modules)}
    layouts = [] if is_data else walk.layouts
    libraries, required = _libraries(closures.values(), environment)
    return Fingerprint(
        code=digest(*parts, *layouts, *map(source_digest, closures.values())),
        libraries=libraries,
        required=required,
        modules=tuple(closures),
        content=digest(*walk.arrays) if is_data and walk.arrays else "",
    )


def class_digest(cls: type) -> str:
    """Hash a class's code together with the names of its modules, for numba's disk cache.

    Loading compiled code imports the modules that it came from, so a copy of the same text under
    another name must not share it.
    """
    walk = ObjectWalk()
    parts = list(walk.parts(cls))
    modules = sorted(walk.modules)
    texts = [source_digest(module_closure(name)) for name in modules]
    return digest(*parts, *texts, cls.__module__, *modules)


def module_closure(name: str) -> Closure:
    """Find all that an importable module imports."""
    return snapshot.closure_holding(name) or _installed_closure(name)


def source_digest(closure: Closure) -> str:
    """Hash the sources of a closure, without their paths."""
    return digest(*sorted(source.content for source in closure.sources.values()))


def forget_sources() -> None:
    """Have installed modules read again, since they may have been edited."""
    _installed_closure.cache_clear()


_installed_closure = cache(sources.closure)


def _libraries(
    closures: Collection[Closure], environment: InstalledLibraries
) -> tuple[dict[str, Library], dict[str, str]]:
    """Find all the libraries under some closures, and the versions that a worker needs."""
    installed = {name for closure in closures for name in closure.libraries}
    projects = {name for closure in closures for name in closure.projects}
    direct = {name for closure in closures for name in closure.direct}
    required = environment.libraries_under(installed, direct)
    everything = environment.libraries_under(installed | projects, direct) if projects else required
    return everything, {name: library.version for name, library in required.items()}
