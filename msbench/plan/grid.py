"""Multiply each block's choices out into trials."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from msbench.config import wall_time
from msbench.config.experiment import Experiment, Layer
from msbench.config.settings import Queue, Rank, Stop
from msbench.environments.builder import Builder, Planner
from msbench.errors import InputError
from msbench.model.call import Call
from msbench.model.configuration import Configuration
from msbench.model.trial import Calls, Trial
from msbench.plan import columns
from msbench.plan.checkout import Checkout
from msbench.plan.describe import Describer
from msbench.plan.guests import GuestMaker
from msbench.plan.parts import Part, Unpinned
from msbench.plan.selection import Selector
from msbench.plan.values import check_size
from msbench.plugins.registry import Registry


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

    def trials(self, describer: Describer, keeps_answers: bool) -> Iterator[Trial]:
        """Yield the trials, with those of one data set, and of one instance, together."""
        variants = [(solver, describer.variant(solver)) for solver in self.solvers]
        all_conditions = [describer.conditions(s, self.rank, self.observer) for s in self.stops]

        def on_workload(problem: Call, data: Call | None) -> list[tuple[Configuration, Calls]]:
            workload = describer.workload(problem, data)
            return [
                (
                    Configuration(workload, variant, conditions),
                    Calls(problem, data, solver, self.observer, keeps_answer=keeps_answers),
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
        describer, keeps_answers = Describer(self.registry), self.experiment.save_answers
        trials = (trial for grid in self.grids for trial in grid.trials(describer, keeps_answers))
        if len(self.grids) == 1:
            return list(trials)
        return list({(t.configuration.key, t.budget, t.seed): t for t in trials}.values())


def make_plan(
    experiment: Experiment, builds: bool = True, checkout: Checkout | None = None
) -> Plan:
    """Check every name, key and value, before any work starts. Then build the environments.

    A plan that was made without `builds` can only be shown. With a `checkout`, the plugins are that
    revision's.
    """
    registry = Registry.load(experiment.plugins, checkout.relocated if checkout else Path)
    if experiment.study:
        registry.get("study", experiment.study)
    grids, notices = _grids(
        experiment, registry, GuestMaker(registry, planner := Planner(), checkout)
    )
    check_size(sum(grid.size for grid in grids))
    _check_columns(grids, experiment, registry)
    if isinstance(experiment.cluster, Queue):
        _check_wall_time(grids, experiment.cluster)
    if builds and planner.was_asked:
        grids, notices = _grids(experiment, registry, GuestMaker(registry, Builder(), checkout))
    return Plan(experiment, registry, grids, [*registry.failures, *dict.fromkeys(notices)])


def _grids(
    experiment: Experiment, registry: Registry, guests: GuestMaker
) -> tuple[list[Grid], list[str]]:
    """Make the grids of all blocks, with what the user should know about them."""
    selector = Selector(registry, experiment.resolver, guests)

    def grids_of(layers: list[Layer], pinned: dict[str, Any]) -> list[Grid]:
        """Make a block's grid, or split the block if one of its keys needs another to be fixed."""
        try:
            return [_grid(Part(layers, pinned, selector, registry, experiment.resolver))]
        except Unpinned as need:
            key, options = need.key, need.options
        return [grid for option in options for grid in grids_of(layers, pinned | {key: option})]

    grids = [grid for block in experiment.blocks for grid in grids_of(block, {})]
    selector.check_all_taken()
    return grids, selector.notices


def _grid(part: Part) -> Grid:
    plugin, observers = part.problem_plugin(), part.calls("observer")
    if len(observers) > 1:
        raise InputError("a block takes one observer, with one setting.")
    problems = part.calls("problem")
    data = part.calls("data") if plugin.takes_input else [None]
    solvers = part.calls("solver")
    if not data or not solvers:
        raise InputError(f"{'solver' if data else 'data'} has no values.")
    observer = observers[0] if observers else None
    return Grid(problems, data, solvers, part.seeds(), part.stops(), part.rank(), observer)


def _check_wall_time(grids: list[Grid], queue: Queue) -> None:
    longest = max(stop.time for grid in grids for stop in grid.stops)
    seconds = wall_time.seconds(queue.walltime, queue.system)
    if math.isfinite(seconds) and longest >= seconds:
        raise InputError(
            f"stop.time={longest:g} does not fit a job: cluster.walltime={queue.walltime} is "
            f"{seconds:g} s under {queue.system}. Raise the wall time, or lower stop.time."
        )


def _check_columns(grids: list[Grid], experiment: Experiment, registry: Registry) -> None:
    scorers: dict[str, dict[str, Call]] = defaultdict(dict)
    for grid in grids:
        scorers[grid.rank.rank] |= {c.name: c for c in (grid.problems[0], grid.observer) if c}
    for rank, calls in scorers.items():
        columns.check_rank(rank, list(calls.values()), registry)
    if experiment.rates:
        every = [call for g in grids for call in (*g.problems, *g.data, *g.solvers) if call]
        columns.check_rates(experiment.rates, every)
