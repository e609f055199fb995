"""The schemas of the keys that belong to the harness."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    FilePath,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)

from msbench.errors import unknown
from msbench.plugins.parameters import REQUIRED, Parameter

T = TypeVar("T")


def _from_home(value: Any) -> Any:
    return os.path.expanduser(value) if isinstance(value, (str, Path)) else value


#: Paths, in which `~` stands for the home folder.
ExistingFile = Annotated[FilePath, BeforeValidator(_from_home)]
Folder = Annotated[Path, BeforeValidator(_from_home)]


@dataclass(frozen=True)
class Stop:
    """A trial's target and budgets."""

    tol: NonNegativeFloat
    gap: NonNegativeFloat | None
    time: PositiveFloat
    steps: PositiveInt | None
    memory: Annotated[ByteSize, Field(ge=1_000_000)] | None
    warmup: PositiveFloat
    repeats: PositiveInt
    threads: PositiveInt
    spacing: Annotated[float, Field(ge=0, le=0.0625)]


@dataclass(frozen=True)
class Rank:
    """What ranks the solvers of a problem, and how near `near_best` is."""

    rank: str
    margin: NonNegativeFloat


@dataclass(frozen=True)
class Rate:
    """A log-log slope to estimate: the arguments of `msbench.rates`."""

    metric: str
    against: str
    log_correction: bool = False


@dataclass(frozen=True)
class Inline:
    """Trials run in the driver's process."""

    kind: Literal["inline"]


@dataclass(frozen=True)
class Local:
    """Trials run on this machine."""

    kind: Literal["local"]
    workers: PositiveInt | None = None


@dataclass(frozen=True)
class Remote:
    """Trials run on a Dask cluster that exists already."""

    kind: Literal["remote"]
    address: str | None = None
    scheduler_file: ExistingFile | None = None
    tls_ca_file: ExistingFile | None = None
    tls_cert: ExistingFile | None = None
    tls_key: ExistingFile | None = None
    client: Any = None
    oversubscribe: bool = False


#: What can stand in a job script's header without becoming a command or a second directive.
Word = Annotated[str, Field(pattern=r"^[\w.,:@/+=-]+$")]
Line = Annotated[str, Field(pattern=r"^[^\r\n]*$")]


@dataclass(frozen=True)
class Queue:
    """Trials run in jobs of a queue system."""

    kind: Literal["slurm"]
    system: Literal["slurm", "pbs", "moab", "sge", "lsf", "oar", "htcondor"]
    workers: PositiveInt
    cores: PositiveInt
    memory: Annotated[ByteSize, Field(ge=1_000_000)]
    walltime: Annotated[str, Field(pattern=r"^[\d:-]+$")]
    partition: Word | None
    account: Word | None
    setup: list[str]
    directives: list[Line]
    host: Word | None = None
    interface: Word | None = None
    python: Annotated[str, BeforeValidator(_from_home)] | None = None
    shared: Folder | None = None
    oversubscribe: bool = False
    options: dict[str, Any] = field(default_factory=dict)


Cluster = Inline | Local | Remote | Queue
CLUSTERS: dict[str, Any] = {"inline": Inline, "local": Local, "remote": Remote, "slurm": Queue}


def schema(cls: Any) -> dict[str, Parameter]:
    """List the keys of a settings class."""
    return {f.name: Parameter(f.name, f.type, REQUIRED) for f in fields(cls)}


def build(cls: type[T], prefix: str, values: dict[str, Any]) -> T:
    """Check these values, and make a settings object of them."""
    keys = schema(cls)
    if strangers := values.keys() - keys.keys():
        raise unknown("key", f"{prefix}{min(strangers)}", (f"{prefix}{key}" for key in keys))
    checked = {name: keys[name].check(f"{prefix}{name}", value) for name, value in values.items()}
    return cls(**{k: int(v) if isinstance(v, ByteSize) else v for k, v in checked.items()})
