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
    """All that a module imports, directly or not."""

    #: The modules that count by their source: plugins, their helpers and plugin packages.
    sources: dict[str, Source] = field(default_factory=dict)
    #: The other top-level modules, which count by their library's version.
    libraries: set[str] = field(default_factory=set)
    #: The top-level modules among `sources` that are on the import path, as an editable install
    #: is. They may have a version and requirements too.
    projects: set[str] = field(default_factory=set)
    #: The top-level modules that the module's own file imports.
    direct: set[str] = field(default_factory=set)


@cache
def entry_points() -> tuple[metadata.EntryPoint, ...]:
    """The installed plugin packages."""
    return tuple(sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda e: e.value))


def is_library(name: str, path: str) -> bool:
    """Whether a module was installed by a package manager, and is no plugin package."""
    return _is_site_file(path) and not is_plugin_package(name.partition(".")[0])


def is_installed_library(top: str) -> bool:
    """Whether the copy of a top-level module that Python would import is a library."""
    folder = folder_of(top)
    return folder is not None and is_library(top, folder + os.sep)


def folder_of(top: str) -> str | None:
    """The folder of the import path in which Python would find a top-level module, if any."""
    location = location_of(top)
    return None if location is None else os.path.dirname(location)


def files_of(top: str) -> list[Path]:
    """The source files and compiled extensions of a top-level module or package."""
    location = Path(str(location_of(top)))
    if not location.is_dir():
        return [location] if location.is_file() else []
    suffixes = tuple(machinery.SOURCE_SUFFIXES + machinery.EXTENSION_SUFFIXES)
    return sorted(path for path in location.rglob("*") if path.name.endswith(suffixes))


def location_of(top: str) -> str | None:
    """The absolute path of a top-level package's folder, or of a top-level module's file."""
    spec = _importable(top)
    if spec is None:
        return None
    places = [*(spec.submodule_search_locations or ()), spec.origin if spec.has_location else None]
    return None if places[0] is None else os.path.abspath(places[0])


def _is_site_file(path: str) -> bool:
    folders = (*site.getsitepackages(), site.getusersitepackages())
    return path.startswith(folders) or "/site-packages/" in path


def is_plugin_package(top: str) -> bool:
    """Whether an entry point registers plugins from this top-level package."""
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
            if current == top and not source.loose and not is_plugin_package(top):
                found.projects.add(top)
        elif current == top:
            found.libraries.add(top)
        if current != top:
            pending.append(current.rpartition(".")[0])
    own_imports = _imports(found.sources[name]) if name in found.sources else (name,)
    found.direct = {imported.partition(".")[0] for imported in own_imports}
    return found


def _locate(name: str, folder: str | None) -> Source | None:
    parent = name.rpartition(".")[0]
    if parent:
        outer = _locate(parent, folder)
        if outer is None:
            return None
        specs = (_spec_in(name, where) for where in outer.package_folders or ())
        return _source(next(filter(None, specs), None), outer.loose)
    if is_installed_library(name):
        return None
    folders = [folder, os.path.dirname(folder)] if folder and not is_plugin_package(name) else []
    beside = next(filter(None, (_spec_in(name, where) for where in folders)), None)
    return _source(beside or _importable(name), loose=beside is not None)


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
    if path is None:
        content = b""
    elif loose:
        content = Path(path).read_bytes()
    else:
        content = _read(spec.name, path)
    folders = spec.submodule_search_locations
    return Source(spec.name, path, content, None if folders is None else tuple(folders), loose)


_FIRST_READS: dict[str, tuple[bytes, object]] = {}


def _read(name: str, path: str) -> bytes:
    """Read an ordinary module's file, and refuse it if this process imported another text."""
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
