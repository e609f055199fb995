"""The schemas of the keys that belong to the harness."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, TypeVar

from pydantic import ByteSize, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from msbench.errors import unknown
from msbench.plugins.parameters import REQUIRED, Parameter

T = TypeVar("T")


@dataclass(frozen=True)
class Stop:
    """A trial's target and budgets."""

    tol: NonNegativeFloat
    gap: NonNegativeFloat | None
    time: PositiveFloat
    steps: PositiveInt | None
    memory: Annotated[ByteSize, Field(ge=1_000_000)] | None
    warmup: PositiveFloat
    spacing: Annotated[float, Field(ge=0, le=0.0625)]


@dataclass(frozen=True)
class Ranking:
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
class Cluster:
    """Where trials run."""

    kind: Literal["local", "inline"]
    workers: PositiveInt | None = None


def schema(cls: Any) -> dict[str, Parameter]:
    """A settings class's keys."""
    return {field.name: Parameter(field.name, field.type, REQUIRED) for field in fields(cls)}


def build(cls: type[T], prefix: str, values: dict[str, Any]) -> T:
    """A settings object from checked values."""
    keys = schema(cls)
    for name in values.keys() - keys.keys():
        raise unknown("key", f"{prefix}{name}", (f"{prefix}{key}" for key in keys))
    checked = {name: keys[name].check(f"{prefix}{name}", value) for name, value in values.items()}
    return cls(**{k: int(v) if isinstance(v, ByteSize) else v for k, v in checked.items()})
