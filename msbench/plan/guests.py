"""Decide whether a solver runs in a process of its own, and in which environment."""

import inspect
import shlex
from functools import cache
from pathlib import Path

from msbench.environments.builder import Planner
from msbench.environments.wanted import with_paths_moved
from msbench.errors import InputError
from msbench.model.guest import Guest, Program
from msbench.plan.checkout import Checkout
from msbench.plugins.declare import Plugin
from msbench.plugins.registry import Registry

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", "")


class GuestMaker:
    """Reads each program once, and has each environment planned or built."""

    def __init__(
        self, registry: Registry, environments: Planner, checkout: Checkout | None
    ) -> None:
        """The solvers of a `checkout` are all guests, since revisions cannot share a process."""
        self._registry, self._environments, self._checkout = registry, environments, checkout
        self._program = cache(_program_of)

    def guest(
        self, plugin: Plugin, requires: str | None, folder: Path | None, is_chosen: bool
    ) -> Guest | None:
        """`folder` is where `requires` was written, if that was not in the plugin's own file.

        A solver that the user has not chosen is a reference, or the part of another.
        """
        is_of_checkout = self._checkout is not None and is_chosen
        base = (folder or _folder_of(plugin)).absolute()
        if self._checkout and is_chosen:
            own = [] if plugin.program else self._checkout.packages
            moved = with_paths_moved(requires or "", base, self._checkout.relocated)
            requires = f"{moved} {shlex.join(map(str, own))}".strip()
        if failure := self._registry.lacks_libraries.get((plugin.kind, plugin.name)):
            if not requires or plugin.program:
                raise InputError(f"{failure}. Install it, or name it in solver.requires.")
            self._registry.excuse(failure)
        if not (requires or plugin.program or is_of_checkout):
            return None
        program = self._program(plugin)
        return Guest(self._environments.environment(requires or "", base, program), program, base)


def _folder_of(plugin: Plugin) -> Path:
    path = Path(inspect.getfile(inspect.unwrap(plugin.function)))
    return path.parent if path.is_file() else Path()


def _program_of(plugin: Plugin) -> Program | None:
    """Read all the user's files that go into a program, since they are part of its identity."""
    if not plugin.program:
        return None
    folder, words = _folder_of(plugin), shlex.split(plugin.program)
    paths = {_name_for(word): folder / word for word in words if not word.startswith("-")}
    if not paths:
        raise InputError(f"solver {plugin.name}: program={plugin.program!r} names no file.")
    options: list[str] = []
    for option in (word for word in words if word.startswith("-")):
        if option.startswith("-L"):
            raise InputError(f"solver {plugin.name}: list the library's file in place of {option}.")
        if option.startswith("-I"):
            included, copy = folder / option[2:], f"include-{len(options)}"
            paths |= {f"{copy}/{h.relative_to(included)}": h for h in _headers_in(included)}
            option = f"-I{copy}"
        options.append(option)
    try:
        return Program({name: path.read_bytes() for name, path in paths.items()}, tuple(options))
    except OSError as error:
        cause = f"cannot read {error.filename}: {error.strerror}"
        raise InputError(f"solver {plugin.name}: {cause}.") from None


def _name_for(word: str) -> str:
    """Give a file its place among the copies: its own, if that is below the plugin's folder."""
    path = Path(word)
    return path.name if path.is_absolute() or ".." in path.parts else word


def _headers_in(folder: Path) -> list[Path]:
    found = (path for path in sorted(folder.rglob("*")) if path.suffix in _HEADER_SUFFIXES)
    shown = (p for p in found if not any(n.startswith(".") for n in p.relative_to(folder).parts))
    return [path for path in shown if path.is_file()]
