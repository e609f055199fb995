"""Time a duel: fresh pairs of processes, whose runs alternate in random order on one core."""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean
from time import monotonic

import scipy

from msbench.model.call import Call
from msbench.model.duel import Course, Duel
from msbench.model.measurement import Checkpoint, Measurement
from msbench.model.status import Status
from msbench.model.trial import Trial
from msbench.trial.guests.cores import on_one_core
from msbench.trial.guests.process import Guests
from msbench.trial.interference import seconds_waited, seconds_waited_by
from msbench.trial.launcher import Launcher
from msbench.trial.monitor import Monitor, Phase
from msbench.trial.ratio import Ratio

#: Starting a pair takes a second or two, so it runs for about as long.
_PAIR_SECONDS = 1.2
#: The slower the head, the fewer pairs fit. So a duel that looks this bad gets this multiple of its
#: seconds, lest the worst slowdowns pass as undecided.
_GROSS_SLOWDOWN, _OVERTIME = 1.4, 4
_TRIM, _MOST_PADDING = 0.25, 2**16
_BASE, _HEAD = 0, 1


class Referee:
    """Runs one duel. Its measurement has a checkpoint for each pair of processes."""

    def __init__(
        self,
        trial: Trial,
        launch: Callable[[Call, int], Launcher],
        warm_up: Callable[[Launcher], float],
        guests: Guests,
        monitor: Monitor,
    ) -> None:
        """`launch` gives the launcher for a solver and a seed, after building that instance."""
        assert trial.calls.duel is not None
        self._duel: Duel = trial.calls.duel
        self._trial, self._solvers = trial, (self._duel.base, trial.calls.solver)
        self._launch, self._warm_up, self._guests, self._monitor = launch, warm_up, guests, monitor
        self._chance = random.SystemRandom()  # Each run seeds the global generator.

    def measure(self) -> Measurement:
        aim, started = self._duel.aim, monotonic()
        pairs: list[Checkpoint] = []
        while True:
            pairs.append(self._pair(len(pairs) + 1))
            measurement = Measurement(Status.FINISHED, trace=tuple(pairs))
            self._monitor.keep_measurement(measurement)
            after_another = (monotonic() - started) * (len(pairs) + 1) / len(pairs)
            ratio = ratio_of(measurement, aim.alpha)
            allowed = aim.seconds * (_OVERTIME if ratio.value > _GROSS_SLOWDOWN else 1)
            if ratio.settles(aim) or after_another > allowed:
                return measurement

    def _pair(self, number: int) -> Checkpoint:
        """Time every seed in two new processes. The checkpoint's time is the base's mean."""
        logs, base_times = [], []
        try:
            for seed, courses in self._duel.courses.items():
                turns = self._turns(seed, courses, _PAIR_SECONDS / len(self._duel.courses))
                ratios = [math.log(head / base) for base, head in turns]
                logs.append(float(scipy.stats.trim_mean(ratios, _TRIM)))
                base_times.append(min(base for base, _ in turns))
        finally:
            self._guests.close()
        return Checkpoint(number, fmean(base_times), metrics={"log_ratio": fmean(logs)})

    def _turns(
        self, seed: int, courses: tuple[Course, Course], seconds: float
    ) -> list[tuple[float, float]]:
        """Give the base's time and the head's, for each of the turns that fit into some seconds."""
        launchers = {}
        for side in self._order():
            launchers[side] = self._launch(self._solvers[side], seed).following(courses[side])
            self._warm_up(launchers[side])
        turns: list[tuple[float, float]] = []
        end = monotonic() + seconds
        with on_one_core(self._trial.protocol.threads):
            while not turns or monotonic() < end:
                times = {side: self._time(launchers[side], courses[side]) for side in self._order()}
                turns.append((times[_BASE], times[_HEAD]))
        return turns[1:] or turns  # The first has filled caches, which a long run hardly notices.

    def _order(self) -> list[int]:
        return self._chance.sample([_BASE, _HEAD], k=2)

    def _time(self, launcher: Launcher, course: Course) -> float:
        """Give a run's CPU time, and any time that it spent asleep."""
        shifted = replace(launcher, padding=self._chance.randrange(_MOST_PADDING))
        self._monitor.begin(Phase.SETUP)
        with shifted.run(self._trial.budget.time, course.setting) as run, run.clock.running():
            assert run.pid is not None
            waited = -seconds_waited() - seconds_waited_by(run.pid)
            run.advance(course.steps)
            waited += seconds_waited() + seconds_waited_by(run.pid)
        if self._trial.protocol.threads > 1:
            return run.clock.time
        return max(run.clock.cpu_time, run.clock.time - waited)


def ratio_of(duel: Measurement, alpha: float) -> Ratio:
    return Ratio.of([pair.metrics["log_ratio"] for pair in duel.trace], alpha)
