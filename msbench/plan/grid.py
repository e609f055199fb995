"""Multiply each block's choices out into trials."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

from pydantic import Field

from msbench.config import settings
from msbench.config.experiment import Experiment, Layer
from msbench.config.settings import Rank, Stop
from msbench.errors import InputError, unknown
from msbench.model.call import Call
from msbench.model.configuration import Configuration
from msbench.model.trial import Calls, Trial
from msbench.plan.calls import CallMaker
from msbench.plan.describe import Describer
from msbench.plan.selection import Selector
from msbench.plan.values import alternatives, check_size
from msbench.plugins.parameters import Parameter
from msbench.plugins.registry import Registry

_SEED = Parameter("seed", Annotated[int, Field(ge=0, lt=2**63)], 0)


@dataclass(frozen=True)
class Grid:
    """Every combination of these is a trial."""

    problems: list[Call]
    #: It is [None] for a problem that makes its own data.
    data: list[Call] | list[None]
    solvers: list[Call]
    seeds: list[int]
    stops: list[Stop]
    rank: Rank
    observer: Call | None

    @property
    def size(self) -> int:
        axes: list[list] = [self.problems, self.data, self.solvers, self.seeds, self.stops]
        return math.prod(map(len, axes))

    def trials(self, describer: Describer) -> Iterator[Trial]:
        """Yield the trials, with those of one data set, and of one instance, together."""
        variants = [(solver, describer.variant(solver)) for solver in self.solvers]
        all_conditions = [describer.conditions(s, self.rank, self.observer) for s in self.stops]

        def on_workload(problem: Call, data: Call | None) -> list[tuple[Configuration, Calls]]:
            workload = describer.workload(problem, data)
            return [
                (
                    Configuration(workload, variant, conditions),
                    Calls(problem, data, solver, self.observer),
                )
                for conditions, (solver, variant) in product(all_conditions, variants)
            ]

        for data in self.data:
            workloads = [on_workload(problem, data) for problem in self.problems]
            if data is not None and data.takes_rng:
                order = ((workload, seed) for seed in self.seeds for workload in workloads)
            else:
                order = ((workload, seed) for workload in workloads for seed in self.seeds)
            for workload, seed in order:
                for configuration, calls in workload:
                    yield Trial(configuration, calls, seed)


@dataclass(frozen=True)
class Plan:
    """An experiment, checked and expanded."""

    experiment: Experiment
    registry: Registry
    grids: list[Grid]
    #: What the user should know, though the sweep can go on.
    notices: list[str]

    def trials(self) -> list[Trial]:
        """List the trials. One that several blocks ask for under one budget is listed once."""
        describer = Describer(self.registry)
        trials = (trial for grid in self.grids for trial in grid.trials(describer))
        if len(self.grids) == 1:
            return list(trials)
        return list({(t.configuration.key, t.budget, t.seed): t for t in trials}.values())


def make_plan(experiment: Experiment) -> Plan:
    """Check every name, key and value, before any work starts."""
    registry = Registry.load(experiment.plugins)
    if experiment.study:
        registry.get("study", experiment.study)
    selector = Selector(registry, CallMaker(registry))
    grids = [grid for block in experiment.blocks for grid in _grids(block, selector, registry)]
    selector.check_all_taken()
    _check_rates(experiment, grids)
    check_size(sum(grid.size for grid in grids))
    return Plan(experiment, registry, grids, [*registry.failures, *dict.fromkeys(selector.notices)])


def _grids(layers: list[Layer], selector: Selector, registry: Registry) -> Iterator[Grid]:
    """Yield a block's grid for each of its problems, which have their own solvers and ranking."""
    merged = {key: value for layer in layers for key, value in layer.values.items()}
    seeds = [_SEED.check("seed", seed) for seed in alternatives("seed", merged["seed"], _SEED)]
    stops = _stops(merged)
    observers = selector.select("observer", layers, [])
    if len(observers) > 1:
        raise InputError("a block takes one observer, with one setting.")
    problems = selector.select("problem", layers, [])
    if not problems:
        raise InputError("problem has no values.")
    for name in dict.fromkeys(problem.name for problem in problems):
        plugin = registry.get("problem", name)
        data = selector.select("data", layers, []) if plugin.takes_input else [None]
        default_solvers = list(plugin.solvers) or registry.names("solver")
        solvers = selector.select("solver", layers, default_solvers)
        if not data or not solvers:
            raise InputError(f"{'solver' if data else 'data'} has no values for problem {name}.")
        rank = {"rank": merged["rank"] or plugin.rank, "margin": merged["margin"]}
        yield Grid(
            problems=[problem for problem in problems if problem.name == name],
            data=data,
            solvers=solvers,
            seeds=list(dict.fromkeys(seeds)),
            stops=stops,
            rank=settings.build(Rank, "", rank),
            observer=observers[0] if observers else None,
        )


def _stops(values: dict[str, Any]) -> list[Stop]:
    """Multiply out the `stop.*` keys."""
    schema = {f"stop.{name}": parameter for name, parameter in settings.schema(Stop).items()}
    for key in values:
        if key.startswith("stop") and key not in schema:
            raise unknown("key", key, schema)
    axes = {p.name: alternatives(key, values[key], p) for key, p in schema.items()}
    check_size(math.prod(map(len, axes.values())))
    stops = (
        settings.build(Stop, "stop.", dict(zip(axes, chosen, strict=True)))
        for chosen in product(*axes.values())
    )
    return list(dict.fromkeys(stops))


def _check_rates(experiment: Experiment, grids: list[Grid]) -> None:
    """Refuse a slope against a key that the sweep does not have."""
    if not experiment.rates:
        return
    known = {f"stop.{name}" for name in settings.schema(Stop)}
    for grid in grids:
        for call in (*grid.problems, *grid.data, *grid.solvers):
            if call is not None:
                known |= {f"{call.address.kind}.{name}" for name in call.all_arguments()}
    for rate in experiment.rates:
        if rate.against not in known:
            raise unknown("key in rates.against", rate.against, known)
