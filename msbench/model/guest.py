"""A guest is a solver that runs in a process of its own: another Python, or another language."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from msbench.model.status import Status

#: The key that every solver takes, beside its own parameters.
REQUIRES = "requires"


class Part(NamedTuple):
    """The packages that an environment has from one source. Environments share equal parts."""

    source: Literal["conda", "pypi"]
    #: A hash of those packages, as they were resolved.
    digest: str

    @property
    def name(self) -> str:
        return f"{self.source}-{self.digest}"


@dataclass(frozen=True, eq=False)
class Environment:
    """What `requires` was resolved to."""

    id: str
    parts: tuple[Part, ...] = ()
    #: The version of each package, and of each tool of the machine that the solver uses.
    versions: Mapping[str, str] = field(default_factory=dict)
    #: The names among those that the machine supplies, and a worker must therefore have too.
    from_machine: tuple[str, ...] = ()
    #: How the solver's trials end, and why, if it could not be made.
    fault: tuple[Status, str] | None = None


@dataclass(frozen=True, eq=False)
class Program:
    """A solver's source in another language."""

    #: The content of each file, by its name. The first is the main one.
    files: Mapping[str, bytes]
    #: Arguments for its compiler or its interpreter.
    options: tuple[str, ...]

    @property
    def main(self) -> str:
        return next(iter(self.files))


@dataclass(frozen=True, eq=False)
class Guest:
    """Where a solver runs. Without a program, its Python function runs in the environment."""

    environment: Environment
    program: Program | None
    #: Where the relative paths of its `requires` start from.
    folder: Path
