"""What was measured, how, where and by which command.

Two of these records stand for the same thing if their `id`s are equal. Their other fields describe
it to people, and may differ, as when one file was named by two paths. `msbench.identity.ids`
computes every id.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Label:
    """What the user asked for, without the defaults, in three spellings."""

    #: Overrides that a shell passes on unchanged, and that give the same configuration again.
    overrides: str
    #: The same without any quoting. asv's benchmark names are made of this.
    plain: str
    #: The same with data's content in place of its path. `compare` and asv match on this.
    by_content: str

    @classmethod
    def join(cls, *labels: "Label") -> "Label":
        """Put several labels together, in order."""
        return cls(
            " ".join(label.overrides for label in labels if label.overrides),
            " ".join(label.plain for label in labels if label.plain),
            " ".join(label.by_content for label in labels if label.by_content),
        )


@dataclass(frozen=True, eq=False)
class Choice:
    """A plugin that the user chose, with a value for each of its parameters."""

    name: str
    #: The values by config key, such as `solver.step`, with those of the plugins that it names.
    parameters: Mapping[str, Any]
    label: Label
    #: The absolute paths of the files that parameters name, by config key.
    paths: Mapping[str, str | list[str]]
    #: Hashes of the data that it reads or holds, of its source, and of the libraries under it.
    #: Each is empty if there is none, or if the trial was stored before they were recorded.
    content: str
    code: str
    libraries: str


@dataclass(frozen=True, eq=False)
class Workload:
    """A problem with its data. A seed picks one *instance* of it.

    If neither the data nor the problem draws from the seed, all seeds give the same instance.
    """

    id: str
    problem: Choice
    #: None for a problem that makes its own data.
    data: Choice | None
    #: Whether the problem or the data takes a parameter `rng`.
    takes_seed: bool


@dataclass(frozen=True, eq=False)
class Variant:
    """A solver with its parameters, its code and the libraries that run under it."""

    id: str
    solver: Choice


@dataclass(frozen=True, eq=False)
class Protocol:
    """How a solver is measured: the target, and all else that could change a time or a score."""

    id: str
    tol: float
    gap: float | None
    repeats: int
    threads: int
    spacing: float
    observer: Choice | None
    #: A hash of the harness's measuring code, or the name of the format that did not record it.
    harness: str

    @property
    def settings(self) -> dict[str, Any]:
        """Its `stop.*` keys with their values."""
        names = ("tol", "gap", "repeats", "threads", "spacing")
        return {f"stop.{name}": getattr(self, name) for name in names}


@dataclass(frozen=True)
class Machine:
    """Where a trial ran. Hosts with one CPU model count as one machine."""

    cpu: str
    host: str

    @property
    def id(self) -> str:
        return self.cpu


@dataclass(frozen=True)
class Sweep:
    """One command, which asked for a list of trials, new or reused."""

    id: str
    #: Its place among the sweeps of its results folder. A later one has a higher number.
    number: int
    #: The commit of the working folder, with `-dirty` if tracked files were edited.
    commit: str | None
    #: The date and time, in ISO format.
    started: str
