"""Take one trial from its plan to its outcome."""

import copy
import math
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from msbench.errors import InputError, Unsupported
from msbench.plan.trials import Call, Trial
from msbench.plugins.contract import TIGHT, ConvexScorer, steps_of
from msbench.trial import memory, reference, restarts
from msbench.trial.clock import Clock
from msbench.trial.instances import Instances, Plugins, Prepared, kind_of, seed_global_generators
from msbench.trial.judge import BadAnswer, Bound, Judge
from msbench.trial.outcome import Checkpoint, Outcome, Status
from msbench.trial.stepping import observed, run_steps, verdict
from msbench.trial.watch import Phase, Watch

#: Two, since many solvers yield their start before they compute anything.
_WARMUP_STEPS = 2
_LOOSE_BOUND = (
    "no reference solver reached the optimum, so the lower bound comes from the answers' own "
    "dual points, and `error` may be overstated"
)


class Runner:
    """Runs trials one after another in this process."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._plugins = Plugins()
        self._instances = Instances(self._plugins)
        self._warm: set[Any] = set()
        self._modules = 0

    def run(self, trial: Trial, use_reference: bool = True) -> Outcome:
        """The trial's outcome, whatever its solver does. Bad data raises `InputError`."""
        outcome = Outcome("error")
        self._watch.begin(Phase.SETUP)
        with np.errstate(all="ignore"):
            try:
                self._plugins.resolve(trial.solver)
                prepared = self._instances.get(trial)
            except InputError:
                raise
            except (Exception, SystemExit) as error:
                return _ended_by(error, outcome)
            try:
                self._measure(trial, prepared, use_reference, outcome)
            except (Exception, SystemExit) as error:
                _ended_by(error, outcome)
        return outcome

    def _measure(
        self, trial: Trial, prepared: Prepared, use_reference: bool, outcome: Outcome
    ) -> None:
        scorer, stop = prepared.instance.scorer, trial.stop
        self._warm_up(trial, prepared)
        bound = Bound()
        if isinstance(scorer, ConvexScorer):
            if use_reference:
                bound = self._bound(trial, prepared, scorer)
            outcome.bound = "reference" if bound.tight else "answers"
        elif stop.gap is not None:
            raise Unsupported(f"stop.gap needs a convex problem, which {trial.problem.name} is not")

        is_black_box = self._plugins.resolve(trial.solver).restart is not None
        if is_black_box and trial.observer:
            raise Unsupported("a black box has no steps to observe")
        time = self._time_restarts if is_black_box else self._time_steps
        outcome.status = time(trial, prepared, partial(Judge, scorer, stop, bound), outcome)

        if outcome.status == "diverged":
            outcome.message = "the answer or its objective is not finite"
        elif outcome.bound == "answers":
            outcome.message = _LOOSE_BOUND
        if stop.memory and (outcome.peak_memory or 0) > stop.memory:
            outcome.status, outcome.message = "out_of_memory", memory.exceeded(stop.memory)

    def _time_steps(
        self, trial: Trial, prepared: Prepared, make_judge: Callable[[], Judge], outcome: Outcome
    ) -> Status:
        def record(checkpoint: Checkpoint) -> None:
            outcome.trace.append(checkpoint)
            self._watch.record(checkpoint)

        # A kernel or a module that is first used after the warm-up earns one more run.
        for _ in range(2):
            outcome.trace.clear()
            steps, clock = self._start(trial.solver, trial.seed, prepared), self._clock(trial)
            judge, watched = make_judge(), steps
            if trial.observer:
                observer = self._plugins.bind(trial.observer, trial.seed)(prepared.instance)
                watched = observed(steps, observer, judge, clock)
            self._begin_timing()
            baseline = memory.restart_peak()
            try:
                status = run_steps(watched, judge, clock, trial.stop.steps, record)
            except BaseException:
                outcome.time = clock.time
                raise
            finally:
                outcome.peak_memory = memory.peak_since(baseline)
                self._close(steps, trial)
            outcome.time = clock.time if status == "finished" else None
            if not clock.cold or status == "timeout":
                break
        if trial.observer and status != "diverged":
            found = {name: float(value) for name, value in observer.metrics().items()}
            outcome.trace[-1] = outcome.trace[-1]._replace(
                metrics=outcome.trace[-1].metrics | found
            )
        return status

    def _time_restarts(
        self, trial: Trial, prepared: Prepared, make_judge: Callable[[], Judge], outcome: Outcome
    ) -> Status:
        parameter = str(self._plugins.resolve(trial.solver).restart)
        judge = make_judge()

        def attempt(setting: Any) -> tuple[Checkpoint, Status | None]:
            for _ in range(2):
                steps = self._start(trial.solver, trial.seed, prepared, setting)
                clock = self._clock(trial)
                self._begin_timing(keep_trace=bool(outcome.trace))
                baseline = memory.restart_peak()
                with clock.running():
                    last = deque(steps, maxlen=1)
                outcome.peak_memory = memory.peak_since(baseline)
                if not clock.cold:
                    break
            count = setting if parameter == "max_iter" else 1
            checkpoint = judge.score(last[0] if last else None, count, clock.time, clock.cpu_time)
            checkpoint = checkpoint._replace(metrics=checkpoint.metrics | {"setting": setting})
            outcome.trace.append(checkpoint)
            self._watch.record(checkpoint)
            return checkpoint, verdict(judge, checkpoint, clock.limit)

        def secure(trace: list[Checkpoint]) -> None:
            self._watch.secure(replace(outcome, status="solved", trace=trace))

        status, outcome.trace = restarts.search(parameter, trial.stop, attempt, secure)
        return status

    def _clock(self, trial: Trial) -> Clock:
        return Clock(self._watch, trial.stop.time)

    def _close(self, steps: Any, trial: Trial) -> None:
        """A generator's clean-up is off the trial's clock, but has a limit too."""
        with self._clock(trial).running():
            steps.close()

    def _begin_timing(self, keep_trace: bool = False) -> None:
        if self._modules != len(sys.modules):
            self._watch.libraries_loaded()
            self._modules = len(sys.modules)
        self._watch.begin(Phase.SOLVE)
        if not keep_trace:
            self._watch.forget()

    def _start(self, solver: Call, seed: int, prepared: Prepared, setting: Any = None) -> Iterator:
        """A solver that is about to take its first step, on a private copy of the view."""
        plugin = self._plugins.resolve(solver)
        view = copy.deepcopy(prepared.view_for(plugin))
        keywords = {plugin.restart: setting} if plugin.restart and setting else {}
        seed_global_generators(seed)
        return steps_of(partial(self._plugins.bind(solver, seed), view, **keywords))

    def _warm_up(self, trial: Trial, prepared: Prepared) -> None:
        solver, stop = trial.solver, trial.stop
        plugin = self._plugins.resolve(solver)
        switches = [value for value in solver.arguments.values() if isinstance(value, (str, bool))]
        kind = plugin, *switches, kind_of(prepared.view_for(plugin))
        if kind in self._warm:
            return
        loosest = next(restarts.ladder(plugin.restart, stop)) if plugin.restart else None
        steps = self._start(solver, trial.seed, prepared, loosest)
        judge = Judge(prepared.instance.scorer, stop, Bound())
        clock = Clock(self._watch, stop.time + stop.warmup)
        self._watch.begin(Phase.WARMUP)
        try:
            with clock.running():
                for count, answer in enumerate(islice(steps, _WARMUP_STEPS), start=1):
                    clock.stop()
                    # Untimed, and replaced by the timed run, unless the next step crashes.
                    self._watch.record(judge.score(answer, count, math.nan, math.nan))
                    if count == stop.steps or clock.time > stop.time:
                        break
                    clock.start()
        except Unsupported:
            raise
        except Exception:
            return  # The timed run meets the same error, and reports it with its trace.
        finally:
            self._close(steps, trial)
        self._warm.add(kind)

    def _bound(self, trial: Trial, prepared: Prepared, scorer: ConvexScorer) -> Bound:
        stop = trial.stop
        seconds = max(stop.time, reference.MIN_SECONDS)
        if (stop.tol, seconds) not in prepared.bounds:
            bound = Bound()
            for solver in trial.problem.references:
                self._watch.begin(Phase.REFERENCE)
                # A reference that fails costs tightness, which the row says, but never the trial.
                with suppress(Exception):
                    restart = self._plugins.resolve(solver).restart
                    steps = self._start(solver, 0, prepared, TIGHT.get(restart))
                    bound = reference.find_bound(steps, scorer, stop, Clock(self._watch, seconds))
                    break
            prepared.bounds[stop.tol, seconds] = bound
        return prepared.bounds[stop.tol, seconds]


def _ended_by(error: BaseException, outcome: Outcome) -> Outcome:
    if isinstance(error, Unsupported):
        outcome.status, outcome.message, outcome.time = "unsupported", str(error), None
        return outcome
    outcome.status = "out_of_memory" if isinstance(error, MemoryError) else "error"
    named = f"{type(error).__name__}: {error}"
    outcome.message = (str(error) if isinstance(error, BadAnswer) else named)[:2000]
    outcome.traceback = "".join(traceback.format_exception(error))[-20000:]
    return outcome
