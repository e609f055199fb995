"""Turn an experiment into asv benchmarks that call the one trial function."""

import os
from collections import defaultdict
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from msbench.analysis.lookup import Rankings
from msbench.asv.names import VERSION, short_name, title, unique_name
from msbench.config import experiment
from msbench.identity.machine import this_machine
from msbench.model.record import TrialRecord
from msbench.model.trial import Trial
from msbench.plan.grid import make_plan
from msbench.plugins.registry import Registry
from msbench.store.unstored import unstored_record

if TYPE_CHECKING:
    from msbench.trial.runner import Runner


def benchmarks(*arguments: str | os.PathLike[str], **keywords: Any) -> dict[str, type]:
    """Make a class for each configuration of an experiment, which is given as to `msbench.run`.

    Write `globals().update(benchmarks(...))` in a module of the suite. Each configuration has its
    own name, and no asv parameters: those are matched by position, and so would be mixed up
    between commits that have different solvers.
    """
    plan = make_plan(experiment.read(map(str, arguments), keywords))
    by_request: dict[str, list[Trial]] = defaultdict(list)
    for trial in plan.trials():
        by_request[trial.configuration.label.by_content].append(trial)
    classes: dict[str, type] = {}
    # Of several configurations with one short name, the last keeps it.
    for trials in reversed(by_request.values()):
        label = trials[0].configuration.label
        name = unique_name(label) if short_name(label) in classes else short_name(label)
        classes[name] = _benchmark(name, trials, plan.registry)
    return classes


def _benchmark(name: str, trials: list[Trial], registry: Registry) -> type:
    configuration = trials[0].configuration
    ranking = Rankings(registry).get(configuration.conditions.ranking)

    class Benchmark:
        version, timeout = VERSION, 600
        number, rounds, warmup_time, repeat = 1, 2, 0, (5, 20, 1.0)

        def __init__(self) -> None:
            self._seconds = 0.0
            self._runner: Runner | None = None
            self._threads = ExitStack()

        def timer(self) -> float:
            """Give asv the harness's clock, which runs only while the solver does."""
            return self._seconds

        def time_to_target(self) -> None:
            self._seconds += sum(record.final.time for record in self._run()) / len(trials)

        def track_steps(self) -> float:
            return sum(record.final.steps for record in self._run()) / len(trials)

        def track_peak_memory(self) -> int:
            # In whole megabytes, or a page more or less would read as a regression.
            return 1 + max(record.peak_memory or 0 for record in self._run()) // 10**6

        def _run(self) -> list[TrialRecord]:
            from msbench.schedule.clusters.inline import ThreadLimiter, measure
            from msbench.schedule.repeats import median_of
            from msbench.trial.runner import Runner

            if self._runner is None:
                monitor = ThreadLimiter(self._threads, configuration.protocol.threads)
                self._runner = Runner(monitor, registry.pickles)
            records = []
            for trial in trials:
                repeats = [measure(self._runner, trial) for _ in range(trial.protocol.repeats)]
                failed = [repeat for repeat in repeats if not repeat.status.is_complete]
                measured = failed[0] if failed else median_of(repeats)
                records.append(unstored_record(trial, measured, this_machine()))
                if not ranking.succeeded(records[-1]):
                    raise RuntimeError(
                        f"{measured.status}: {measured.message}\n{measured.traceback}"
                    )
            return records

    Benchmark.__name__ = name
    for method, quantity, unit in (
        (Benchmark.time_to_target, "time", "seconds"),
        (Benchmark.track_steps, "steps", "steps"),
        (Benchmark.track_peak_memory, "memory", "MB"),
    ):
        shown, label = title(configuration, quantity), configuration.label.plain
        vars(method).update(unit=unit, pretty_name=shown, pretty_source=label)
    return Benchmark
