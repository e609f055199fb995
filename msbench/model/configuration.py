"""All that describes a trial, except its seed."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msbench.model.identities import Choice, Label, Protocol, Variant, Workload


@dataclass(frozen=True)
class Budget:
    """What a trial may spend. It is part of no identity."""

    time: float
    steps: int | None
    memory: int | None
    warmup: float

    @property
    def size(self) -> tuple[float, ...]:
        """A key that sorts the more generous of two budgets last."""
        return self.time, self.steps or math.inf, self.memory or math.inf, self.warmup

    def exceeds(self, other: "Budget") -> bool:
        """Whether any of its limits is more generous than the other's."""
        return any(own > theirs for own, theirs in zip(self.size, other.size, strict=True))


@dataclass(frozen=True)
class RankingChoice:
    """The keys `rank` and `margin`."""

    name: str
    margin: float
    #: Whether the name is that of a column. If not, it is that of a ranking plugin.
    is_column: bool


@dataclass(frozen=True, eq=False)
class Conditions:
    """How a trial is measured, what it may spend, and what ranks it."""

    protocol: Protocol
    budget: Budget
    ranking: RankingChoice
    #: The `stop.*` keys that differ from their defaults.
    label: Label

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The `stop.*` keys with their values."""
        protocol, budget = self.protocol, self.budget
        return {
            "stop.tol": protocol.tol,
            "stop.gap": protocol.gap,
            "stop.time": budget.time,
            "stop.steps": budget.steps,
            "stop.memory": budget.memory,
            "stop.warmup": budget.warmup,
            "stop.repeats": protocol.repeats,
            "stop.threads": protocol.threads,
            "stop.spacing": protocol.spacing,
        }


@dataclass(frozen=True, eq=False, slots=True)
class Configuration:
    """One variant on one workload. All of its seeds share this record."""

    workload: Workload
    variant: Variant
    conditions: Conditions

    @property
    def protocol(self) -> Protocol:
        return self.conditions.protocol

    @property
    def budget(self) -> Budget:
        return self.conditions.budget

    @property
    def key(self) -> tuple[str, str, str]:
        """Trials with equal keys and seeds are the same trial, so one can stand for the other."""
        return self.workload.id, self.variant.id, self.protocol.id

    @property
    def choices(self) -> dict[str, Choice]:
        """The plugins, by the key that chose each."""
        chosen = {
            "problem": self.workload.problem,
            "data": self.workload.data,
            "solver": self.variant.solver,
            "observer": self.protocol.observer,
        }
        return {kind: choice for kind, choice in chosen.items() if choice is not None}

    @property
    def label(self) -> Label:
        labels = [choice.label for choice in self.choices.values()]
        return Label.join(*labels, self.conditions.label)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every config key with its value, the plugins' names included."""
        values: dict[str, Any] = {}
        for kind, choice in self.choices.items():
            values.update(choice.parameters)
            values[kind] = choice.name
        return values | self.conditions.parameters
