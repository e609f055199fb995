"""Match the trials of two versions, for `compare` and asv.

Versions differ in their code and their defaults, so their trials match by what the user asked for
and by the content of the data. Within one version, trials that are not alike are never pooled.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

from msbench.model.identities import Label
from msbench.model.record import TrialRecord

#: A bound may pass an objective of the same problem by this much, relatively, through rounding.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Series:
    """The trials of one version that answer one request, by seed."""

    label: Label
    trials: dict[int, TrialRecord]

    @property
    def any_trial(self) -> TrialRecord:
        return next(iter(self.trials.values()))

    @property
    def knows_its_data(self) -> bool:
        """Whether the content of its data was recorded, which the first format did not do."""
        return bool(self.any_trial.configuration.workload.problem.code)


@dataclass(frozen=True)
class Side:
    """The trials of one version."""

    series: list[Series]
    #: How many were left out, since later trials with their label have other code or defaults.
    outdated: int


def side_of(trials: list[TrialRecord]) -> Side:
    """Group trials by request. Where a request has had several answers, the latest counts."""
    labels = {c: c.label for c in {trial.configuration for trial in trials}}
    by_request: dict[str, list[TrialRecord]] = defaultdict(list)
    for trial in trials:
        by_request[labels[trial.configuration].by_content].append(trial)
    series = []
    for own in by_request.values():
        own.sort(key=lambda trial: trial.recency)
        latest = own[-1].configuration
        alike = {trial.seed: trial for trial in own if trial.configuration.key == latest.key}
        series.append(Series(labels[latest], alike))
    series.sort(key=lambda found: found.label.overrides)
    return Side(series, outdated=len(trials) - sum(len(found.trials) for found in series))


def matched(old: Side, new: Side) -> dict[Series, Series]:
    """Find the old series for each new one that has one."""
    by_content = {series.label.by_content: series for series in old.series}
    by_name = {series.label.plain: series for series in old.series}
    matches = {}
    for series in new.series:
        namesake = by_name.get(series.label.plain)
        if series.label.by_content in by_content:
            matches[series] = by_content[series.label.by_content]
        elif namesake and not (namesake.knows_its_data and series.knows_its_data):
            matches[series] = namesake
    return matches


def certified_range(trial: TrialRecord) -> tuple[float, float]:
    """Give the range in which a trial proves its instance's optimum to lie."""
    final = trial.final
    if trial.bound is None or not math.isfinite(final.error):
        return -math.inf, math.inf
    slack = _ROUNDING * max(abs(final.objective), _ROUNDING * abs(final.value("null_objective")))
    return final.lower_bound - slack, final.objective + slack


def changed_problem(label: str) -> str:
    """Write the remark for a configuration whose certified ranges are disjoint."""
    return f"the problem itself has changed, as its certified bounds show, in {label}"


def are_disjoint(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two certified ranges cannot hold the same optimum."""
    return max(first[0], second[0]) > min(first[1], second[1])
