"""Multiply each block's choices out into trials."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

from pydantic import Field

from msbench.config import settings
from msbench.config.experiment import Experiment, Layer
from msbench.config.settings import Ranking, Stop
from msbench.errors import InputError, unknown
from msbench.plan.calls import Expander, alternatives, check_size
from msbench.plan.trials import Call, Trial
from msbench.plugins.parameters import Parameter
from msbench.plugins.registry import Registry

_SEED = Parameter("seed", Annotated[int, Field(ge=0, lt=2**63)], 0)


@dataclass(frozen=True)
class Grid:
    """Every combination of these is a trial."""

    problems: list[Call]
    data: list[Call | None]
    solvers: list[Call]
    seeds: list[int]
    stops: list[Stop]
    ranking: Ranking
    observer: Call | None

    @property
    def size(self) -> int:
        axes: list[list] = [self.problems, self.data, self.solvers, self.seeds, self.stops]
        return math.prod(map(len, axes))

    def trials(self) -> Iterator[Trial]:
        """In an order that keeps the trials of one data set, and of one instance, together."""
        for data in self.data:
            if data and data.takes_rng:
                pairs = ((problem, seed) for seed in self.seeds for problem in self.problems)
            else:
                pairs = ((problem, seed) for problem in self.problems for seed in self.seeds)
            for (problem, seed), stop, solver in product(pairs, self.stops, self.solvers):
                yield Trial(problem, data, solver, seed, stop, self.ranking, self.observer)


@dataclass(frozen=True)
class Plan:
    """An experiment, checked and expanded."""

    experiment: Experiment
    registry: Registry
    grids: list[Grid]

    def trials(self) -> dict[str, Trial]:
        """The trials by key, each once."""
        return {trial.key: trial for grid in self.grids for trial in grid.trials()}


def make_plan(experiment: Experiment) -> Plan:
    """Check every name, key and value, before any work starts."""
    registry = Registry.load(experiment.plugins)
    if experiment.study:
        registry.get("study", experiment.study)
    expander = Expander(registry)
    grids = [grid for block in experiment.blocks for grid in _grids(block, expander, registry)]
    expander.check_all_taken()
    calls = (call for grid in grids for call in (*grid.problems, *grid.data, *grid.solvers) if call)
    keys = {key for call in calls for key in call.parameters} if experiment.rates else set()
    for rate in experiment.rates:
        if rate.against not in (known := keys | {f"stop.{key}" for key in settings.schema(Stop)}):
            raise unknown("key in rates.against", rate.against, known)
    check_size(sum(grid.size for grid in grids))
    return Plan(experiment, registry, grids)


def _grids(layers: list[Layer], expander: Expander, registry: Registry) -> Iterator[Grid]:
    merged = {key: value for layer in layers for key, value in layer.values.items()}
    seeds = [_SEED.check("seed", seed) for seed in alternatives("seed", merged["seed"], _SEED)]
    stops = _stops(merged)
    observer, *others = [*expander.expand("observer", layers, []), None]
    if len(others) > 1:
        raise InputError("a block takes one observer, with one setting.")
    problems = expander.expand("problem", layers, [])
    for name in dict.fromkeys(problem.name for problem in problems):
        plugin = registry.get("problem", name)
        data: list[Any] = expander.expand("data", layers, []) if plugin.takes_input else [None]
        solvers = expander.expand(
            "solver", layers, list(plugin.solvers) or registry.names("solver")
        )
        rule = {"rank": merged["rank"] or plugin.rank, "margin": merged["margin"]}
        ranking = settings.build(Ranking, "", rule)
        yield Grid(
            [p for p in problems if p.name == name], data, solvers, seeds, stops, ranking, observer
        )
        if not data or not solvers:
            raise InputError(f"no {'solver' if data else 'data'} is chosen for problem {name}.")
    if not problems:
        raise InputError("no problem is chosen.")


def _stops(values: dict[str, Any]) -> list[Stop]:
    schema = {f"stop.{name}": parameter for name, parameter in settings.schema(Stop).items()}
    for key in values:
        if key.startswith("stop") and key not in schema:
            raise unknown("key", key, schema)
    axes = {p.name: alternatives(key, values[key], p) for key, p in schema.items()}
    check_size(math.prod(map(len, axes.values())))
    return [
        settings.build(Stop, "stop.", dict(zip(axes, chosen, strict=True)))
        for chosen in product(*axes.values())
    ]
