"""`msbench profile`: repeat the run that a stored trial timed, under cProfile."""

import cProfile
import os
import pstats
from contextlib import ExitStack
from pathlib import Path
from time import monotonic

from rich import box
from rich.table import Column, Table
from rich.text import Text

from msbench.analysis import numbers
from msbench.cli import inspect, terminal
from msbench.errors import InputError
from msbench.model.duel import Course
from msbench.store.results import Results

_LEAST_SECONDS, _ROWS = 2.0, 20


def profile(out: Path, number: int, overrides: list[str], save: Path | None) -> None:
    """Print the functions that take most of a solver's time, and perhaps save all for a viewer."""
    os.environ["NUMBA_ENABLE_SYS_MONITORING"] = "1"  # From Python 3.12, kernels are unseen without.
    from msbench.schedule.clusters.inline import ThreadLimiter
    from msbench.trial.runner import Runner

    stored, plan = inspect.planned_again(out, number, overrides)
    trial, *_ = plan.trials()
    if trial.calls.solver.guest:
        raise InputError(
            f"{stored.solver} runs in a process of its own, which cannot be profiled from here. "
            "If it is in Python, and this Python has its libraries, add solver.requires=null."
        )
    if not overrides and trial.configuration.key[:2] != stored.configuration.key[:2]:
        text = "note: the code or the data has changed since that trial. This profile is of today's"
        terminal.say(text, "yellow", stderr=True)
    if not stored.value("steps"):
        raise InputError(f"trial {number} took no step. See `msbench debug {out} {number}`.")
    [trace] = Results(out, (number,)).read_traces([stored]).values()
    course = Course.of(trace, stored.method, plan.registry.get("solver", stored.solver).restart)
    profiler, runs = cProfile.Profile(), 0
    with ExitStack() as cleanup:
        monitor = ThreadLimiter(cleanup, trial.protocol.threads)
        runner = Runner(monitor, plan.registry.pickles)
        launcher = runner.launcher(trial, trial.calls.solver, trial.seed).following(course)
        with launcher.run(trial.budget.time, course.setting) as run:
            run.advance(course.steps)  # This one imports and compiles.
        monitor.libraries_loaded()
        end = monotonic() + _LEAST_SECONDS
        while not runs or monotonic() < end:
            with launcher.run(trial.budget.time, course.setting) as run:
                profiler.runcall(run.advance, course.steps)
            runs += 1
    if save:
        try:
            profiler.dump_stats(save)
        except OSError as error:
            raise InputError(f"cannot write {save}: {error.strerror}.") from None
    _print(pstats.Stats(profiler), runs)


def _print(stats: pstats.Stats, runs: int) -> None:
    entries = vars(stats)["stats"]
    total = sum(own for _, _, own, _, _ in entries.values())
    shares = (
        Column(name, justify="right", no_wrap=True) for name in ("own", "with callees", "calls")
    )
    table = Table(*shares, "function", Column("where", overflow="fold"), box=box.SIMPLE_HEAD)
    heaviest = sorted(entries.items(), key=lambda entry: entry[1][2], reverse=True)[:_ROWS]
    for (file, line, name), (_, calls, own, whole, _) in heaviest:
        where = f"{Path(*Path(file).parts[-2:])}:{line}" if line else "compiled"
        cells = f"{own / total:.1%}", f"{whole / total:.1%}", f"{calls / runs:,.0f}", name, where
        table.add_row(*map(Text, cells))
    terminal.console().print(table)
    each = numbers.duration(total / runs)
    terminal.say(f"{numbers.count(runs, 'run')} of {each} each, with the profiler's own cost.")
