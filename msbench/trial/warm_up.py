"""Run a solver briefly before it is timed, so that the costs of a first call are on no clock."""

import dataclasses
import math
from collections.abc import Hashable
from typing import Any

from msbench.errors import Unsupported
from msbench.model.measurement import Seconds
from msbench.model.trial import Trial
from msbench.trial.failures import PLUGIN_ERRORS
from msbench.trial.launcher import Launcher
from msbench.trial.monitor import Phase
from msbench.trial.runs import Run
from msbench.trial.scoring import Bound, Scoring, Target, scoring_for
from msbench.trial.strategies import strategy_for

#: Two, since many solvers yield their start before they compute anything.
_STEPS = 2
_UNTIMED = Seconds(math.nan, math.nan)


class WarmUps:
    """Warms each solver up once for each kind and shape of input."""

    def __init__(self) -> None:
        self._seconds: dict[Hashable, float] = {}

    def ensure(self, trial: Trial, launcher: Launcher, may_use_decoy: bool) -> float:
        """Warm the solver up unless it is warm, and return the seconds that its warm-up took.

        The warm-up is on a decoy, and the solver keeps what it sets up there. If it cannot run on
        that, it gets the real instance, and then forgets all that it has learnt.
        """
        if launcher.needs_warm_starts:
            launcher = launcher.at_point(-1, None)
        arguments = launcher.solver.all_arguments().values()
        switches = [value for value in arguments if isinstance(value, (str, bool))]
        view = launcher.built.instance.view
        kind = launcher.plugin, *switches, launcher.layout, _kind_of(view)
        if (kind, launcher.guest_pid) not in self._seconds:
            launcher.monitor.begin(Phase.SETUP)
            seconds = _on_decoy(trial, launcher) if may_use_decoy else None
            if seconds is None:
                seconds = _on_instance(trial, launcher)
            if seconds is None:
                return 0.0  # The timed run meets the same error, and reports it with its trace.
            self._seconds[kind, launcher.guest_pid] = seconds
        return self._seconds[kind, launcher.guest_pid]


def _on_decoy(trial: Trial, launcher: Launcher) -> float | None:
    """Give the seconds that it took, or None if the solver failed or declined."""
    setting = strategy_for(launcher).warm_up_setting()
    try:
        with launcher.run(_limit(trial), setting, on_decoy=True) as run:
            _take_steps(trial, run, launcher, scoring=None)
    except PLUGIN_ERRORS:
        return None
    return run.clock.time


def _on_instance(trial: Trial, launcher: Launcher) -> float | None:
    """Give the seconds that it took, or None if the solver failed."""
    setting = strategy_for(launcher).warm_up_setting()
    scoring = scoring_for(
        launcher.built.instance.scorer, Target(trial.protocol.tol), Bound(), refines=False
    )
    try:
        with launcher.run(_limit(trial), setting) as run:
            _take_steps(trial, run, launcher, scoring)
    except Unsupported:
        raise
    except PLUGIN_ERRORS:
        return None
    return run.clock.time


def _take_steps(trial: Trial, run: Run, launcher: Launcher, scoring: Scoring | None) -> None:
    launcher.monitor.begin(Phase.DECOY if scoring is None else Phase.WARM_UP)
    with run.clock.running():
        while run.count < min(_STEPS, trial.budget.steps or _STEPS) and run.advance(run.count + 1):
            # The timed run replaces this checkpoint, unless the next step crashes.
            if scoring and not launcher.built.is_point:
                launcher.monitor.keep_checkpoint(scoring.score(run.answer, run.count, _UNTIMED))
            if run.clock.time > trial.budget.time:
                break


def _limit(trial: Trial) -> float:
    return trial.budget.time + trial.budget.warmup


def _kind_of(value: Any) -> tuple[Any, ...]:
    """Describe what just-in-time compilers specialise on: classes, and arrays' types and shapes."""
    if dataclasses.is_dataclass(value):
        return type(value), *(_kind_of(getattr(value, f.name)) for f in dataclasses.fields(value))
    return type(value), getattr(value, "shape", None), getattr(value, "dtype", None)
