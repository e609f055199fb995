"""Turn the trials and the duels of two revisions into changes, for `msbench continuous`."""

import math
from collections.abc import Iterator
from statistics import geometric_mean, median
from typing import NamedTuple

from msbench.analysis import regressions
from msbench.analysis.lookup import Rankings
from msbench.analysis.regressions import Change, Comparison, Measured
from msbench.model.duel import Aim
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.trial.ratio import Ratio

#: Peak memory must rise by this factor and by this many bytes, and an error by this factor.
_MEMORY_FACTOR, _MEMORY_BYTES, _ERROR_FACTOR = 1.25, 10_000_000, 2.0


class Outcome(NamedTuple):
    """What is known of one configuration."""

    #: The base's trial and the head's, for each seed.
    pairs: list[tuple[TrialRecord, TrialRecord]]
    #: What its duel found, with the base's time, or else why that failed. It may have had none.
    ratio: Ratio | None = None
    seconds: float = math.nan
    failure: str = ""

    @property
    def label(self) -> str:
        return self.pairs[0][1].configuration.label.overrides

    def medians(self, column: str) -> tuple[float, float]:
        """Give a column's median on each side, over the seeds that both have completed."""
        values = [
            (base.value(column), head.value(column))
            for base, head in self.pairs
            if base.status.is_complete and head.status.is_complete
        ]
        if not values:
            return math.nan, math.nan
        return median(base for base, _ in values), median(head for _, head in values)

    @property
    def is_declined(self) -> bool:
        return all(trial.status is Status.UNSUPPORTED for pair in self.pairs for trial in pair)


def compare(outcomes: list[Outcome], rankings: Rankings, aim: Aim) -> Comparison:
    """Judge each configuration that either side has taken."""
    outcomes = [outcome for outcome in outcomes if not outcome.is_declined]
    base, head = ([pair[side] for o in outcomes for pair in o.pairs] for side in (0, 1))
    untimed = regressions.compare_without_times(base, head, rankings, aim.alpha)
    rows = [_row(outcome, aim) for outcome in outcomes]
    # More steps are no fault where they are cheaper, and the whole has become faster.
    faster = {row.label for row in rows if row.verdict == "faster"}
    changes = [c for c in untimed if not (c.kind == "more steps" and c.label in faster)]
    remarks = []
    for outcome, row in zip(outcomes, rows, strict=True):
        changes += [*_time_change(row), *_memory_change(row), *_accuracy_change(outcome)]
        if outcome.failure:
            remarks.append(f"{outcome.label} could not be timed: {outcome.failure}")
    return Comparison(changes, len(outcomes), remarks, rows)


def _row(outcome: Outcome, aim: Aim) -> Measured:
    ratio = outcome.ratio
    return Measured(
        label=outcome.label,
        machine=outcome.pairs[0][1].machine.id,
        verdict=ratio.verdict(aim.least_effect) if ratio else "not timed",
        ratio=ratio,
        seconds=outcome.seconds,
        steps=outcome.medians("steps"),
        peak_memory=outcome.medians("peak_memory"),
        error=outcome.medians("error"),
    )


def _time_change(row: Measured) -> Iterator[Change]:
    if row.ratio and row.verdict in ("slower", "faster"):
        detail = f"time × {row.ratio.value:.2f} over {row.ratio.pairs} pairs of processes"
        yield Change(row.label, row.verdict, detail)


def _memory_change(row: Measured) -> Iterator[Change]:
    before, after = row.peak_memory
    if after > max(_MEMORY_FACTOR * before, before + _MEMORY_BYTES):
        yield Change(row.label, "more memory", f"from {before / 1e6:.0f} to {after / 1e6:.0f} MB")


def _accuracy_change(outcome: Outcome) -> Iterator[Change]:
    """Where neither side reaches the target, a larger error at the end is lost accuracy."""
    errors = [
        (base.value("error"), head.value("error"))
        for base, head in outcome.pairs
        if base.status is head.status is Status.FINISHED
    ]
    factors = [after / before for before, after in errors if 0 < before < math.inf and after > 0]
    if factors and (factor := geometric_mean(factors)) > _ERROR_FACTOR:
        yield Change(outcome.label, "less accurate", f"error × {factor:.2g} at the end")
