"""A duel times two revisions of one solver in turns, so that the machine treats both alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from msbench.model.call import Call
from msbench.model.columns import POINTS
from msbench.model.measurement import Trace


class Course(NamedTuple):
    """The run that took one side to its ending, which can then be timed without any scoring."""

    #: Its steps, which are infinite for a solver that ends by itself.
    steps: float
    method: str
    #: A black box's parameter, with its value.
    setting: Mapping[str, Any]
    #: Its steps at each point, if it was taken along a path through warm starts.
    point_steps: tuple[int, ...] = ()

    @classmethod
    def of(cls, trace: Trace, method: str, restart: str | None) -> "Course":
        """Read a trial's course. `restart` names the parameter of a black box."""
        if restart is None:
            ends = [0, *(point.steps for point in trace if point.value(POINTS) > 0)]
            return cls(trace[-1].steps, "", {}, tuple(b - a for a, b in pairwise(ends)))
        value = trace[-1].value("setting")
        return cls(math.inf, method, {restart: int(value) if restart == "max_iter" else value})


class Aim(NamedTuple):
    """What a duel is to find out, and what it may spend on that."""

    seconds: float
    #: The relative slowdown that it must find or rule out.
    least_effect: float
    #: The chance that one end of one of its intervals is wrong.
    alpha: float
    #: If given, it goes on until the ratio has this relative standard error, whatever that is.
    precision: float | None = None


@dataclass(frozen=True, eq=False)
class Duel:
    """The part of a trial that sets its solver, the head, against a base."""

    base: Call
    #: The base's course and the head's, by seed.
    courses: Mapping[int, tuple[Course, Course]]
    aim: Aim
