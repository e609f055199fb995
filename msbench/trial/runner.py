"""Take one trial from its plan to its outcome."""

import math
import traceback
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from msbench.config.settings import Stop
from msbench.errors import InputError, Unsupported
from msbench.plan.trials import Trial
from msbench.plugins.contract import ConvexScorer
from msbench.trial import memory, reference, restarts, timing
from msbench.trial.instances import Bounds, Instances, Plugins, Prepared, kind_of
from msbench.trial.judge import BadAnswer, Bound, Judge
from msbench.trial.outcome import Outcome
from msbench.trial.run import Launcher
from msbench.trial.timing import Timing
from msbench.trial.watch import Phase, Watch

#: Two, since many solvers yield their start before they compute anything.
_WARMUP_STEPS = 2
_LOOSE_BOUND = (
    "no reference solver reached the optimum, so the lower bound comes from the answers' own "
    "dual points, and `error` may be overstated"
)


class Runner:
    """Runs trials one after another in this process."""

    def __init__(self, watch: Watch, shelf_folder: str | None = None) -> None:
        self._watch = watch
        self._plugins = Plugins()
        self._instances = Instances(self._plugins, shelf_folder)
        self._warm: set[Any] = set()

    def run(self, trial: Trial, fatal_references: int = 0, bounds: Bounds | None = None) -> Outcome:
        """The trial's outcome, whatever its solver does. Bad data raises `InputError`.

        The last `fatal_references` reference solvers are left out, since one killed a process.
        `bounds` are those that another process has found for the instance.
        """
        outcome = Outcome("error")
        self._watch.begin(Phase.SETUP)
        with np.errstate(all="ignore"):
            try:
                self._plugins.resolve(trial.solver)
                prepared = self._instances.get(trial)
                prepared.bounds |= bounds or {}
                outcome.read, self._instances.read = self._instances.read, ""
            except InputError:
                raise
            except (Exception, SystemExit) as error:
                return self._ended_by(error, outcome)
            try:
                self._measure(trial, prepared, fatal_references, outcome)
            except (Exception, SystemExit) as error:
                self._ended_by(error, outcome)
        return outcome

    def _measure(
        self, trial: Trial, prepared: Prepared, fatal_references: int, outcome: Outcome
    ) -> None:
        scorer, stop = prepared.instance.scorer, trial.stop
        launcher = Launcher(trial.solver, trial.seed, prepared, self._plugins, self._watch)
        prepared.view_for(self._plugins.resolve(trial.solver))  # Decline before any work.
        bound, known = Bound(), len(prepared.bounds)
        if isinstance(scorer, ConvexScorer):
            usable = max(0, len(trial.problem.references) - fatal_references)
            solvers = trial.problem.references[:usable]
            bound = reference.bound_of([replace(launcher, solver=s, seed=0) for s in solvers], stop)
            outcome.bound = "reference" if bound.tight else "answers"
        elif stop.gap is not None:
            raise Unsupported(f"stop.gap needs a convex problem, which {trial.problem.name} is not")
        if not prepared.announced or len(prepared.bounds) > known:
            self._watch.built(prepared.bounds)
            prepared.announced = True

        self._warm_up(launcher, stop)
        observer = self._plugins.bind(trial.observer, trial.seed) if trial.observer else None
        timing.measure_repeatedly(Timing(launcher, stop, bound, outcome, observer))
        if outcome.status == "diverged":
            outcome.message = "the answer or its objective is not finite"
        elif outcome.bound == "answers":
            outcome.message = _LOOSE_BOUND
        if stop.memory and (outcome.peak_memory or 0) > stop.memory:
            outcome.status, outcome.message = "out_of_memory", memory.exceeded(stop.memory)

    def _warm_up(self, launcher: Launcher, stop: Stop) -> None:
        solver, prepared = launcher.solver, launcher.prepared
        plugin = self._plugins.resolve(solver)
        switches = [value for value in solver.flat.values() if isinstance(value, (str, bool))]
        kind = plugin, *switches, kind_of(prepared.view_for(plugin))
        if kind in self._warm:
            return
        loosest = next(restarts.ladder(plugin.restart, stop)) if plugin.restart else None
        judge = Judge(prepared.instance.scorer, stop, Bound())
        try:
            with launcher.run(stop.time + stop.warmup, loosest) as run:
                self._watch.begin(Phase.WARMUP)
                with run.clock.running():
                    for count, answer in enumerate(islice(run.steps, _WARMUP_STEPS), start=1):
                        run.clock.stop()
                        # Untimed, and replaced by the timed run, unless the next step crashes.
                        self._watch.record(judge.score(answer, count, math.nan, math.nan))
                        if count == stop.steps or run.clock.time > stop.time:
                            break
                        run.clock.start()
        except Unsupported:
            raise
        except Exception:
            return  # The timed run meets the same error, and reports it with its trace.
        self._warm.add(kind)

    def _ended_by(self, error: BaseException, outcome: Outcome) -> Outcome:
        if isinstance(error, Unsupported):
            outcome.status, outcome.message, outcome.time = "unsupported", str(error), None
            return outcome
        outcome.status = "out_of_memory" if isinstance(error, MemoryError) else "error"
        named = f"{type(error).__name__}: {error}"
        outcome.message = (str(error) if isinstance(error, BadAnswer) else named)[:2000]
        outcome.traceback = "".join(traceback.format_exception(error))[-20000:]
        self._watch.failed(error)
        return outcome
