"""Turn an experiment into asv benchmarks that call the one trial function."""

import os
from collections import defaultdict
from contextlib import ExitStack
from typing import Any

from msbench.asv.names import VERSION, identifier, title
from msbench.config import experiment
from msbench.plan.grid import make_plan
from msbench.plan.trials import Trial
from msbench.trial.outcome import Outcome


def benchmarks(*arguments: str | os.PathLike[str], **keywords: Any) -> dict[str, type]:
    """A class for each configuration of an experiment, which is given as to `msbench.run`.

    Write `globals().update(benchmarks(...))` in a module of the suite. Each configuration has its
    own name, and no asv parameters: those are matched by position, and so would be mixed up
    between commits that have different solvers.
    """
    groups: dict[str, list[Trial]] = defaultdict(list)
    for trial in make_plan(experiment.read(map(str, arguments), keywords)).trials().values():
        groups[trial.label].append(trial)
    return {identifier(label): _benchmark(label, trials) for label, trials in groups.items()}


def _benchmark(label: str, trials: list[Trial]) -> type:
    class Configuration:
        version, timeout = VERSION, 600
        number, rounds, warmup_time, repeat = 1, 2, 0, (5, 20, 1.0)

        def __init__(self) -> None:
            self._seconds = 0.0
            self._runner: Any = None
            self._threads = ExitStack()

        def timer(self) -> float:
            """asv's clock is the harness's: it runs only while the solver does."""
            return self._seconds

        def time_to_target(self) -> None:
            self._seconds += sum(outcome.final.time for outcome in self._outcomes()) / len(trials)

        def track_steps(self) -> float:
            return sum(outcome.final.steps for outcome in self._outcomes()) / len(trials)

        def track_peak_memory(self) -> int:
            # In whole megabytes, or a page more or less would read as a regression.
            return 1 + max(outcome.peak_memory or 0 for outcome in self._outcomes()) // 10**6

        def _outcomes(self) -> list[Outcome]:
            from msbench.schedule.clusters.inline import Threads
            from msbench.trial.runner import Runner

            self._runner = self._runner or Runner(Threads(self._threads, trials[0].stop.threads))
            outcomes = [self._runner.run(trial) for trial in trials]
            for trial, outcome in zip(trials, outcomes, strict=True):
                if outcome.status not in (
                    ("solved",) if trial.ranking.rank == "time" else ("solved", "finished")
                ):
                    raise RuntimeError(f"{outcome.status}: {outcome.message}\n{outcome.traceback}")
            return outcomes

    Configuration.__name__ = identifier(label)
    for name, quantity, unit in (
        ("time_to_target", "time", "seconds"),
        ("track_steps", "steps", "steps"),
        ("track_peak_memory", "memory", "MB"),
    ):
        shown = title(trials[0].solver.name, trials[0].problem.name, quantity, label)
        vars(getattr(Configuration, name)).update(unit=unit, pretty_name=shown, pretty_source=label)
    return Configuration
