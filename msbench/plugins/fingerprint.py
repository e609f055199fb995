"""Digests of code: equal only if nothing that could change its results differs."""

import dataclasses
import dis
import hashlib
import inspect
import platform
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from types import CodeType
from typing import Any

from msbench.plugins import snapshot, sources
from msbench.plugins.sources import Closure

#: Other libraries compute through these, whether or not a plugin imports them.
_FOUNDATIONS = ("numpy", "scipy", "numba")


@dataclass(frozen=True)
class Fingerprint:
    """A digest of some code and its libraries, and those libraries' versions."""

    digest: str
    libraries: dict[str, str]
    #: The importable modules that it was taken from.
    modules: tuple[str, ...] = field(compare=False)


def digest(*parts: str | bytes) -> str:
    """A hash of a sequence of texts."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def file_digest(path: Path) -> str:
    """A hash of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def harness_digest() -> str:
    """The version of the code that measures, which is a hash of its source."""
    root = Path(__file__).parents[1]
    files = [*root.glob("trial/*.py"), *root.glob("jit/*.py"), root / "plugins/contract.py"]
    return digest(*(path.read_bytes() for path in sorted(files)))


def module_closure(name: str) -> Closure:
    """The closure of an importable module."""
    return snapshot.closure_holding(name) or _installed_closure(name)


_installed_closure = cache(sources.closure)
forget_sources = _installed_closure.cache_clear


def source_digest(closure: Closure) -> str:
    """A hash of the sources alone, which leaves out their paths."""
    return digest(*sorted(source.content for source in closure.sources.values()))


def of_module(name: str) -> Fingerprint:
    """The fingerprint of all that a module defines."""
    closure = module_closure(name)
    return _fingerprint([source_digest(closure)], closure.libraries, [name])


def of_object(value: Any) -> Fingerprint:
    """The fingerprint of live objects, such as a function from a notebook."""
    parts, closures = _walk(value)
    return _fingerprint(parts, [name for c in closures.values() for name in c.libraries], closures)


def code_digest(value: Any) -> str:
    """A hash of a function's or class's code and module names, without library versions.

    Loading compiled code imports the modules that it came from, so a copy of the same text under
    another name must not share it.
    """
    parts, closures = _walk(value)
    return digest(*parts, value.__module__, *closures)


def _walk(value: Any) -> tuple[list[str | bytes], dict[str, Closure]]:
    walk = _Walk()
    parts = list(walk.parts(value))
    closures = {name: module_closure(name) for name in sorted(walk.modules)}
    return [*parts, *map(source_digest, closures.values())], closures


def is_importable(value: Any) -> bool:
    """Whether another process gets this function or class by importing its module."""
    return value.__module__ != "__main__" and "<locals>" not in value.__qualname__


def _fingerprint(
    parts: list[str | bytes], imported: Iterable[str], modules: Iterable[str]
) -> Fingerprint:
    versions = {"python": platform.python_version()}
    for top in sorted({*imported, *_FOUNDATIONS}):
        versions.update(_versions(top))
    return Fingerprint(digest(*parts, repr(versions)), versions, tuple(modules))


@cache
def _versions(top: str) -> dict[str, str]:
    # `metadata.packages_distributions` answers the same question, twenty times more slowly.
    owns = re.compile(rf"\n{re.escape(top)}[/.]")
    return {d.name: d.version for d, record in _records() if owns.search(record)}


@cache
def _records() -> list[tuple[metadata.Distribution, str]]:
    return [(d, "\n" + (d.read_text("RECORD") or "")) for d in metadata.distributions()]


class _Walk:
    """Collects the bytecode and values that an object depends on, down to importable modules."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: dict[int, Any] = {}

    def parts(self, value: Any) -> Iterator[str | bytes]:
        if inspect.ismodule(value):
            self.modules.add(value.__name__)
            return
        if hasattr(value, "py_func"):  # A numba function.
            yield from self.parts(getattr(value, "targetoptions", {}))
            value = value.py_func
        if inspect.isfunction(value) or inspect.isclass(value):
            yield value.__name__
            if is_importable(value):
                self.modules.add(value.__module__)
            elif id(value) not in self._seen:
                self._seen[id(value)] = value
                yield from (
                    self._function(value) if inspect.isfunction(value) else self._class(value)
                )
        elif isinstance(value, (property, staticmethod, classmethod)):
            yield from self.parts(value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, (list, tuple, dict)):
            for item in value.items() if isinstance(value, dict) else value:
                yield from self.parts(item)
        elif isinstance(value, (set, frozenset)):
            yield repr(sorted(map(repr, value)))
        elif dataclasses.is_dataclass(value):
            yield from self.parts(
                [type(value), [getattr(value, f.name) for f in dataclasses.fields(value)]]
            )
        elif not is_importable(type(value)) and hasattr(value, "__dict__"):
            # Its pickle would hold a random identifier for its class.
            yield from self.parts([type(value), vars(value)])
        else:
            import cloudpickle

            yield hashlib.sha256(cloudpickle.dumps(value)).digest()

    def _function(self, function: Any) -> Iterator[str | bytes]:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        yield from self.parts([function.__defaults__, function.__kwdefaults__, cells])
        yield from self._code(function.__code__, function.__globals__)

    def _code(self, code: CodeType, namespace: dict[str, Any]) -> Iterator[str | bytes]:
        yield code.co_code
        yield repr(code.co_names)
        for constant in code.co_consts:
            is_code = isinstance(constant, CodeType)
            yield from self._code(constant, namespace) if is_code else self.parts(constant)
        for instruction in dis.get_instructions(code):
            if instruction.opname == "IMPORT_NAME":
                self.modules.add(instruction.argval)
            elif instruction.opname == "LOAD_GLOBAL" and instruction.argval in namespace:
                yield from self.parts(namespace[instruction.argval])

    def _class(self, cls: type) -> Iterator[str | bytes]:
        yield from self.parts(cls.__bases__)
        for name, member in vars(cls).items():
            if not name.startswith(("__", "_abc_")) or name in ("__init__", "__call__"):
                yield from self.parts((name, member))
