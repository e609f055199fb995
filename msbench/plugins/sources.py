"""Follow a module's imports, without running it, to the source files and libraries it uses."""

import ast
import os
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import machinery, metadata
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path

from msbench.errors import InputError

ENTRY_POINT_GROUP = "msbench.plugins"
_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
)


@dataclass(frozen=True)
class Source:
    """A module's file as it was read. A package without `__init__.py` has no path."""

    name: str
    path: str | None
    content: bytes
    package_folders: tuple[str, ...] | None = None
    #: Whether it is a plugin file or was found beside one, where `import` would not look.
    loose: bool = False


@dataclass
class Closure:
    """All that a module imports, directly or not. Libraries count by version, not by source."""

    sources: dict[str, Source] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)


@cache
def entry_points() -> tuple[metadata.EntryPoint, ...]:
    """The installed plugin packages."""
    return tuple(sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda e: e.value))


def is_library(name: str, path: str) -> bool:
    """Whether a module was installed by a package manager, and is no plugin package."""
    return _is_site_file(path) and not is_plugin_package(name.partition(".")[0])


def _is_site_file(path: str) -> bool:
    folders = (*site.getsitepackages(), site.getusersitepackages())
    return path.startswith(folders) or "/site-packages/" in path


def is_plugin_package(top: str) -> bool:
    return any(entry.module.partition(".")[0] == top for entry in entry_points())


def closure(name: str, folder: str | None = None, root: Source | None = None) -> Closure:
    """The closure of module `name`, which is `root` if given.

    Helpers are looked for in `folder`, and then in the one above it.
    """
    found = Closure()
    pending, seen = [name], set()
    while pending:
        current = pending.pop()
        top = current.partition(".")[0]
        if current in seen or top == "msbench" or top in sys.stdlib_module_names:
            continue
        seen.add(current)
        source = root if root and current == name else _locate(current, folder)
        if source:
            found.sources[current] = source
            pending += _imports(source)
        elif current == top:
            found.libraries.add(top)
        if current != top:
            pending.append(current.rpartition(".")[0])
    return found


def _locate(name: str, folder: str | None) -> Source | None:
    parent = name.rpartition(".")[0]
    if parent:
        outer = _locate(parent, folder)
        if outer is None:
            return None
        specs = (_spec_in(name, where) for where in outer.package_folders or ())
        return _source(next(filter(None, specs), None), outer.loose)
    spec = _importable(name)
    if spec and is_library(
        name, spec.origin or next(iter(spec.submodule_search_locations or [""]))
    ):
        return None
    folders = [folder, os.path.dirname(folder)] if folder and not is_plugin_package(name) else []
    beside = next(filter(None, (_spec_in(name, where) for where in folders)), None)
    return _source(beside or spec, loose=beside is not None)


def _importable(name: str) -> ModuleSpec | None:
    specs = (finder.find_spec(name, None, None) for finder in sys.meta_path)
    return next(
        (spec for spec in specs if spec and not isinstance(spec.loader_state, Source)), None
    )


def _spec_in(name: str, folder: str) -> ModuleSpec | None:
    return machinery.FileFinder(folder, *_LOADERS).find_spec(name)


def _source(spec: ModuleSpec | None, loose: bool) -> Source | None:
    if spec is None:
        return None
    path = spec.origin if spec.has_location else None
    content = b"" if path is None else Path(path).read_bytes() if loose else _read(spec.name, path)
    folders = spec.submodule_search_locations
    return Source(spec.name, path, content, None if folders is None else tuple(folders), loose)


_FIRST_READS: dict[str, tuple[bytes, object]] = {}


def _read(name: str, path: str) -> bytes:
    """An ordinary module's file, which must still be what this process imported."""
    content, loaded = Path(path).read_bytes(), getattr(sys.modules.get(name), "__spec__", None)
    earlier, loaded_then = _FIRST_READS.get(path, (content, None))
    if earlier != content and loaded is not None and loaded is loaded_then:
        raise InputError(f"{path} was edited after it was imported. Reload it, or restart Python.")
    _FIRST_READS[path] = content, loaded
    return content


@cache
def _imports(source: Source) -> tuple[str, ...]:
    if not (source.path or "").endswith(".py"):
        return ()
    try:
        tree = ast.parse(source.content)
    except SyntaxError:  # The import itself reports this, with the right file name.
        return ()
    package = source.name if source.package_folders else source.name.rpartition(".")[0]
    names = []
    for name in _imported_names(tree):
        with suppress(ImportError):
            names.append(resolve_name(name, package))
    return tuple(names)


def _imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                prefix = "." * level + (f"{module}." if module else "")
                yield from (prefix + alias.name for alias in aliases)
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield name
