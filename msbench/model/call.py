"""How another process finds a plugin, and calls it with its parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msbench.model.guest import Guest


class File(NamedTuple):
    """A file that a parameter names, with a hash of its content."""

    path: str
    digest: str


class Address(NamedTuple):
    """Where a plugin is defined."""

    kind: str
    name: str
    #: None for a plugin from a notebook or a script, which travels as a pickle.
    module: str | None
    #: A hash of its source, which the process that imports it checks against what it finds.
    code: str


class Revision(NamedTuple):
    """A solver as one revision of a repository has it, which its guest loads."""

    side: Literal["base", "head"]
    solver: "Call"
    #: That revision's plugin files, pickled.
    plugins: bytes


@dataclass(frozen=True, eq=False, slots=True)
class Call:
    """A plugin with a value for each of its parameters."""

    #: Calls with equal ids give equal results.
    id: str
    address: Address
    #: A parameter that names a file holds its path as given, and one that names a plugin its name.
    arguments: dict[str, Any]
    takes_rng: bool
    #: The files and the plugins that its parameters name, by parameter.
    files: dict[str, list[File]]
    parts: dict[str, "Call"]
    #: The solvers that find a problem's lower bound, in the order in which they are tried.
    references: tuple["Call", ...]
    #: The process of its own in which a solver runs, if it has one.
    guest: Guest | None = None
    revision: Revision | None = None
    #: The keys that the user gave, for it or its parts. The others have their defaults.
    given: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.address.name

    @property
    def process_key(self) -> tuple[str, ...]:
        """Solvers for which this is equal can run in the same process."""
        key = tuple(call.name for call in self.with_parts())
        if self.guest:
            key += (self.guest.environment.id,)
        return (*key, self.revision.side) if self.revision else key

    def with_parts(self) -> Iterator["Call"]:
        """Yield this call, and those of all the plugins that its parameters name."""
        yield self
        for part in self.parts.values():
            yield from part.with_parts()

    def all_arguments(self) -> dict[str, Any]:
        """Its arguments and its parts', which share its config keys."""
        merged: dict[str, Any] = {}
        for call in self.with_parts():
            for name, value in call.arguments.items():
                merged.setdefault(name, value)
        return merged

    def file_arguments(self) -> dict[str, Path | list[Path]]:
        """The arguments that name files, as absolute paths."""
        located: dict[str, Path | list[Path]] = {}
        for name, files in self.files.items():
            paths = [Path(file.path) for file in files]
            located[name] = paths if isinstance(self.arguments[name], list) else paths[0]
        return located
