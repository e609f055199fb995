"""Take a solver that yields or returns along a path: each point is measured as a trial would be.

A point starts from the last one's answer, and ends at the target or at `stop.steps`. All points
together have `stop.time`. The trace has a checkpoint for each.
"""

import math
from dataclasses import replace

import numpy as np

from msbench.model import answers
from msbench.model.columns import POINTS
from msbench.model.measurement import Checkpoint, Measurement, Seconds
from msbench.model.status import Status
from msbench.plugins.contract import PathScorer
from msbench.trial.scoring import joined
from msbench.trial.strategies.base import Strategy
from msbench.trial.strategies.steps import Steps


class WarmStarts(Strategy):
    """Goes on after a point that misses the target, and ends at one that fails or times out."""

    def _measure(self) -> Measurement:
        scorer = self._launcher.built.instance.scorer
        assert isinstance(scorer, PathScorer)
        rows, points = np.zeros(scorer.shape), list[Measurement]()
        spent = Checkpoint(0, 0.0, 0.0)
        for index in range(len(rows)):
            point = self._measure_point(index, rows[index - 1].copy() if index else None, spent)
            points.append(point)
            self._warm_up_seconds = max(self._warm_up_seconds, point.warm_up_needed)
            spent = _added(spent, point.final)
            if not point.status.is_complete:
                return self._cut_short(points, spent)
            assert point.answer is not None
            rows[index] = answers.unpacked(point.answer)
            self._record(spent.with_metrics({POINTS: index + 1, "point_error": point.final.error}))
        return self._whole(points, rows)

    def _measure_point(
        self, index: int, start: np.ndarray | None, spent: Checkpoint
    ) -> Measurement:
        configuration = self._trial.configuration
        budget = replace(self._trial.budget, time=self._trial.budget.time - spent.time)
        conditions = replace(configuration.conditions, budget=budget)
        trial = self._trial._replace(configuration=replace(configuration, conditions=conditions))
        launcher = replace(self._launcher.at_point(index, start), earlier_seconds=spent.time)
        return Steps(trial, launcher, self._bound.at(index), self._ensure_warm, ()).measure()

    def _whole(self, points: list[Measurement], rows: np.ndarray) -> Measurement:
        last = self._trace[-1]
        final = joined(
            [point.final for point in points], last.steps, Seconds(last.time, last.cpu_time)
        )
        is_solved = all(point.status is Status.SOLVED for point in points)
        measurement = Measurement(
            status=Status.SOLVED if is_solved else Status.FINISHED,
            trace=(*self._trace[:-1], final.with_metrics(last.metrics)),
            peak_memory=_peak_memory(points),
            counts_steps=points[-1].counts_steps,
            disturbed=_is_disturbed(points, last.time),
            time_needed=sum(point.time_needed for point in points),
        )
        keeps_answer = self._trial.calls.keeps_answer
        return measurement.with_answer(answers.packed(rows) if keeps_answer else None)

    def _cut_short(self, points: list[Measurement], spent: Checkpoint) -> Measurement:
        """Give the ending of the last of these points as that of the path."""
        last = points[-1]
        if last.status is Status.UNSUPPORTED:
            return Measurement(last.status, last.message)
        return Measurement(
            status=last.status,
            message="; ".join(filter(None, [last.message, f"at point {len(points)} of the path"])),
            trace=tuple(self._trace),
            ended_at=Seconds(spent.time, spent.cpu_time),
            peak_memory=_peak_memory(points),
            disturbed=_is_disturbed(points, spent.time),
            traceback=last.traceback,
        )


def _added(spent: Checkpoint, point: Checkpoint) -> Checkpoint:
    """Add a point's steps and times to those of the path. One that failed may have no times."""
    time, cpu_time = (0.0 if math.isnan(t) else t for t in (point.time, point.cpu_time))
    return Checkpoint(spent.steps + point.steps, spent.time + time, spent.cpu_time + cpu_time)


def _peak_memory(points: list[Measurement]) -> int | None:
    return max((p.peak_memory for p in points if p.peak_memory is not None), default=None)


def _is_disturbed(points: list[Measurement], seconds: float) -> bool:
    """Whether the points that were disturbed make up much of the path's time."""
    return sum(point.final.time for point in points if point.disturbed) > seconds / 4
