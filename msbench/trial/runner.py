"""Take one trial from its plan to its measurement."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from msbench.errors import InputError, Unsupported
from msbench.model.call import Call
from msbench.model.measurement import Checkpoint, Measurement, Restart
from msbench.model.status import Status
from msbench.model.trial import Trial
from msbench.plugins.contract import Bracket, ConvexScorer, Scorer, is_convex
from msbench.plugins.registry import Key
from msbench.trial import memory, reference
from msbench.trial.duel import Referee
from msbench.trial.error import LOOSE_BOUND, ErrorRule
from msbench.trial.failures import PLUGIN_ERRORS, ended_by
from msbench.trial.guests.process import Guests
from msbench.trial.instances import BuiltInstance, Instances
from msbench.trial.launcher import Launcher
from msbench.trial.loader import Loader
from msbench.trial.monitor import Bounds, Monitor, Phase
from msbench.trial.process_settings import ProcessSettings
from msbench.trial.scoring import Bound
from msbench.trial.strategies import strategy_for
from msbench.trial.warm_up import WarmUps


@dataclass(frozen=True)
class Known:
    """What other processes have found out about a trial's instance."""

    bounds: Bounds = field(default_factory=dict)
    #: The indices of the reference solvers that killed a process on it.
    crashed_references: frozenset[int] = frozenset()
    #: Whether the solver crashed or hung on the decoy, which is no fault of its own.
    has_died_on_decoy: bool = False
    #: The runs of a black box that were made in processes which have died.
    restarts: tuple[Restart, ...] = ()


class Runner:
    """Runs trials one after another in this process."""

    def __init__(
        self, monitor: Monitor, pickles: Mapping[Key, bytes], cache_folder: str | None = None
    ) -> None:
        """`pickles` has the plugins without a module, and `cache_folder` keeps slow data sets."""
        self._monitor = monitor
        self._loader = Loader(pickles)
        self.instances = Instances(self._loader, cache_folder)
        self.guests = Guests(pickles)
        self._warm_ups = WarmUps()

    def run(self, trial: Trial, known: Known | None = None) -> Measurement:
        """Measure a trial once, whatever its solver does. Only bad data raises an `InputError`."""
        if (guest := trial.calls.solver.guest) and guest.environment.fault:
            return Measurement(*guest.environment.fault)
        self._monitor.begin(Phase.SETUP)
        with np.errstate(all="ignore"):
            built = self._set_up(trial)
            if isinstance(built, Measurement):
                return built
            settings = ProcessSettings()
            try:
                measurement = self._measure(trial, built, known or Known(), settings)
            except PLUGIN_ERRORS as error:
                measurement = ended_by(error, self._monitor)
            finally:
                settings.restore()
        return replace(
            measurement,
            drew_from_globals=built.drawn_with is not None,
            data_description=self.instances.take_description(),
        )

    def _set_up(self, trial: Trial) -> BuiltInstance | Measurement:
        """Load the trial's plugins and make its instance, or else describe the failure."""
        is_building = False
        try:
            for call in trial.calls.chosen():
                self._loader.plugin(call)
            if is_building := not self.instances.has(trial):
                self._monitor.begin(Phase.INSTANCE)
            built = self.instances.get(trial)
        except InputError:
            raise
        except PLUGIN_ERRORS as error:
            return replace(ended_by(error, self._monitor), lacks_instance=is_building)
        if is_building:
            self._monitor.begin(Phase.SETUP)
        return built

    def _measure(
        self, trial: Trial, built: BuiltInstance, known: Known, settings: ProcessSettings
    ) -> Measurement:
        warm_up = partial(self._warm_ups.ensure, trial, may_use_decoy=not known.has_died_on_decoy)
        launch = partial(self.launcher, trial)
        if trial.calls.duel:
            return Referee(trial, launch, warm_up, self.guests, self._monitor).measure()
        launcher = launch(trial.calls.solver, trial.seed)
        # A solver that does not take the view declines here, before any work.
        launcher.plugin.layout_for(built.instance.view, launcher.solver.arguments)
        bound = self._bound(trial, launcher, known, settings)
        strategy = strategy_for(launcher)
        measured = strategy(trial, launcher, bound or Bound(), warm_up, known.restarts).measure()
        return _completed(measured, trial, built.instance.scorer, bound)

    def launcher(self, trial: Trial, solver: Call, seed: int) -> Launcher:
        """Make the launcher for a solver, on the instance that a seed gives a trial's workload."""
        built, threads = self.instances.get(trial._replace(seed=seed)), trial.protocol.threads
        return Launcher(solver, seed, threads, built, self._loader, self.guests, self._monitor)

    def _bound(
        self, trial: Trial, launcher: Launcher, known: Known, settings: ProcessSettings
    ) -> Bound | None:
        """Find the lower bound of a convex problem, and tell the monitor what is new."""
        built, bound = launcher.built, None
        built.bounds |= known.bounds
        bounds_before = len(built.bounds)
        if is_convex(built.instance.scorer):
            bound = reference.bound_of(trial, launcher, known.crashed_references)
        elif trial.protocol.gap is not None:
            problem = trial.calls.problem.name
            raise Unsupported(f"stop.gap needs a convex problem, which {problem} is not")
        # A bound that came from elsewhere shows that the instance is known already.
        is_news = not built.is_announced and not known.bounds
        if is_news or len(built.bounds) > bounds_before:
            settings.restore()  # A reference solver may have changed them.
            self._monitor.instance_built(built.bounds)
            built.is_announced = True
        return bound


def _completed(
    measured: Measurement, trial: Trial, scorer: Scorer, bound: Bound | None
) -> Measurement:
    """Add what the strategy does not know: the memory limit, and what the bound is worth."""
    if trial.calls.keeps_answer:  # Each run of a black box has brought its own.
        measured = measured.with_answer(measured.answer)
    status, message = measured.status, measured.message
    if (limit := trial.budget.memory) and (measured.peak_memory or 0) > limit:
        status, message = Status.OUT_OF_MEMORY, memory.exceeded(limit)
    elif status is Status.DIVERGED:
        message = "; ".join(filter(None, ["the answer or its objective is not finite", message]))
    if bound is None:
        return replace(measured, status=status, message=message)
    if status.is_complete or status is Status.TIMEOUT:
        remark = _remark_on_error(measured.final, trial, scorer, bound) if measured.trace else ""
        message = "; ".join(filter(None, [message, remark]))
    # With more time, a reference might have found a better bound.
    is_limited_by_time = not bound.tight and bound.references_tried > 0
    return replace(
        measured,
        status=status,
        message=message,
        bound="reference" if bound.tight else "answers",
        references_tried=bound.references_tried,
        time_needed=math.inf if is_limited_by_time else measured.time_needed,
    )


def _remark_on_error(final: Checkpoint, trial: Trial, scorer: Scorer, bound: Bound) -> str:
    if not isinstance(scorer, ConvexScorer):  # It is a path's.
        return "" if bound.tight else LOOSE_BOUND
    tol = trial.protocol.tol
    optimum = Bracket(final.lower_bound, final.metrics.get("upper_bound", math.inf))
    has_missed = trial.protocol.gap is None and final.error > tol
    return ErrorRule.of(scorer, tol).remark(final.objective, optimum, bound.tight, has_missed)
