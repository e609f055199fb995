"""Decide whether a solver runs in a process of its own, and in which environment."""

import inspect
import shlex
from functools import cache
from pathlib import Path

from msbench.environments.builder import Planner
from msbench.errors import InputError
from msbench.model.guest import Guest, Program
from msbench.plan.checkout import Checkout
from msbench.plugins.declare import Plugin
from msbench.plugins.registry import Registry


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
        if self._checkout and is_chosen and not plugin.program:
            requires = requirements_of(self._checkout, requires)
        if failure := self._registry.lacks_libraries.get((plugin.kind, plugin.name)):
            if not requires or plugin.program:
                raise InputError(f"{failure}. Install it, or name it in solver.requires.")
            self._registry.excuse(failure)
        if not (requires or plugin.program or is_of_checkout):
            return None
        program = self._program(plugin)
        base = (folder or _folder_of(plugin)).absolute()
        return Guest(self._environments.environment(requires or "", base, program), program)


def requirements_of(checkout: Checkout, others: str | None) -> str:
    """Add a revision's package, if it is one, to a solver's own requirements."""
    own = shlex.quote(str(checkout.tree)) if checkout.is_package else None
    return " ".join(filter(None, [others, own]))


def _folder_of(plugin: Plugin) -> Path:
    path = Path(inspect.getfile(inspect.unwrap(plugin.function)))
    return path.parent if path.is_file() else Path()


def _program_of(plugin: Plugin) -> Program | None:
    if not plugin.program:
        return None
    words, files = shlex.split(plugin.program), {}
    for name in (word for word in words if not word.startswith("-")):
        path = _folder_of(plugin) / name
        is_below = not Path(name).is_absolute() and ".." not in Path(name).parts
        try:
            files[name if is_below else path.name] = path.read_bytes()
        except OSError as error:
            raise InputError(
                f"solver {plugin.name}: cannot read {path}: {error.strerror}."
            ) from None
    if not files:
        raise InputError(f"solver {plugin.name}: program={plugin.program!r} names no file.")
    return Program(files, tuple(word for word in words if word.startswith("-")))
