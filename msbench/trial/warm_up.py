"""Run a solver briefly before it is timed, so that the costs of a first call are on no clock."""

import dataclasses
import math
from collections.abc import Hashable
from itertools import islice
from typing import Any

from msbench.errors import Unsupported
from msbench.model.measurement import Seconds
from msbench.model.trial import Trial
from msbench.trial.failures import PLUGIN_ERRORS
from msbench.trial.launcher import Launcher
from msbench.trial.monitor import Phase
from msbench.trial.scoring import Bound, Scoring, Target
from msbench.trial.strategies import strategy_for

#: Two, since many solvers yield their start before they compute anything.
_STEPS = 2
_UNTIMED = Seconds(math.nan, math.nan)


class WarmUps:
    """Warms each solver up once for each kind and shape of input."""

    def __init__(self) -> None:
        self._seconds: dict[Hashable, float] = {}

    def ensure(self, trial: Trial, launcher: Launcher) -> float:
        """Warm the solver up unless it is warm, and return the seconds that its warm-up took."""
        arguments = launcher.solver.all_arguments().values()
        switches = [value for value in arguments if isinstance(value, (str, bool))]
        view = launcher.built.view_for(launcher.plugin)
        kind = launcher.plugin, *switches, _kind_of(view)
        if kind not in self._seconds:
            try:
                self._seconds[kind] = _warm_up(trial, launcher)
            except Unsupported:
                raise
            except PLUGIN_ERRORS:
                return 0.0  # The timed run meets the same error, and reports it with its trace.
        return self._seconds[kind]


def _warm_up(trial: Trial, launcher: Launcher) -> float:
    budget, monitor = trial.budget, launcher.monitor
    scoring = Scoring(launcher.built.instance.scorer, Target(trial.protocol.tol), Bound())
    setting = strategy_for(launcher.plugin).warm_up_setting()
    with launcher.run(budget.time + budget.warmup, setting) as run:
        monitor.begin(Phase.WARM_UP)
        with run.clock.running():
            for count, answer in enumerate(islice(run.steps, _STEPS), start=1):
                run.clock.stop()
                # The timed run replaces this checkpoint, unless the next step crashes.
                monitor.keep_checkpoint(scoring.score(answer, count, _UNTIMED))
                if count == budget.steps or run.clock.time > budget.time:
                    break
                run.clock.start()
    return run.clock.time


def _kind_of(value: Any) -> tuple[Any, ...]:
    """Describe what just-in-time compilers specialise on: classes, and arrays' types and shapes."""
    if dataclasses.is_dataclass(value):
        return type(value), *(_kind_of(getattr(value, f.name)) for f in dataclasses.fields(value))
    return type(value), getattr(value, "shape", None), getattr(value, "dtype", None)
