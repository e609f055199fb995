"""The log-log slope of a metric against a swept parameter."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from msbench.analysis.claims import Claim, Estimate
from msbench.analysis.families import family_of
from msbench.analysis.lookup import Rankings
from msbench.analysis.names import Names
from msbench.analysis.rankings import COSTS, has_an_answer
from msbench.analysis.tables import one_for_each_seed, split_by_budget
from msbench.config.settings import Rate
from msbench.errors import InputError, unknown
from msbench.model.columns import SCORE_COLUMNS
from msbench.model.record import TrialRecord
from msbench.model.study import StudyRecord
from msbench.plugins.ranking import Ranking
from msbench.store.results import Results

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class _Slope:
    """The slope of one family of configurations."""

    name: str
    estimate: Estimate
    #: How many of its trials have no value, or were never run.
    missing: int
    #: The parameters that its trials share.
    parameters: dict[str, Any]


def rates(results: Results, metric: str, against: str, log_correction: bool = False) -> "DataFrame":
    """Estimate, for each configuration, the slope of log(mean metric) against log(parameter).

    With `log_correction` the parameter T is replaced by T / log T. `low` and `high` are a 95%
    bootstrap interval over seeds. If any trial failed, `missing` counts those and there is no
    slope, since the trials that remain would flatter the solver.
    """
    import pandas as pd

    rows, against = [], "stop.threads" if against == "threads" else against
    for slope in _slopes(results, Rate(metric, against, log_correction)):
        value, low, high = slope.estimate
        found = {"slope": value, "low": low, "high": high, "missing": slope.missing}
        rows.append({"label": slope.name} | found | slope.parameters)
    return pd.DataFrame(rows)


def as_study(results: Results, wanted: list[Rate]) -> StudyRecord:
    """Give the slopes as claims without an accepted range, which is how they are stored."""
    claims = []
    for rate in wanted:
        x = f"{rate.against} / log" if rate.log_correction else rate.against
        for slope in _slopes(results, rate):
            missing = f" ({slope.missing} trials have no value)" if slope.missing else ""
            text = f"{rate.metric} against {x}: {slope.name}{missing}"
            claims.append(replace(Claim(text, slope.estimate).record(), verdict="reported"))
    return StudyRecord("rates", claims, [])


def _slopes(results: Results, rate: Rate) -> list[_Slope]:
    rankings = Rankings(results.registry)
    settings = _settings_on_axis(results.records, rate)
    families: dict[Hashable, list[TrialRecord]] = defaultdict(list)
    for trial in results.records:
        ranking = rankings.get(trial.configuration.conditions.ranking)
        if trial.number in settings and not ranking.exclusion(trial):
            family = family_of(trial.configuration, rate.against, with_solver=True)
            machine = trial.machine.id if rate.metric.endswith("time") else None
            families[family, ranking, machine].append(trial)

    names = Names((trial for own in families.values() for trial in own), rate.against)
    slopes = []
    for own in families.values():
        ranking = rankings.get(own[0].configuration.conditions.ranking)
        for budget, trials in split_by_budget(own, ranking, rate.against).items():
            first = trials[0]
            workload = names.workload(first, ", ")
            name = ", ".join([workload, names.variant(first), *names.conditions(first), *budget])
            estimate, missing = _fit(trials, settings, ranking, rate)
            shared = {k: v for k, v in first.configuration.parameters.items() if k != rate.against}
            slopes.append(_Slope(name, estimate, missing, shared))
    return sorted(slopes, key=lambda slope: slope.name)


def _settings_on_axis(trials: list[TrialRecord], rate: Rate) -> dict[int, float]:
    """Check the two columns, and give the value of `against` for each trial that has one."""
    parameters = {c: c.parameters for c in {trial.configuration for trial in trials}}
    metrics = {name for trial in trials for name in trial.final.metrics}
    numbers = {*SCORE_COLUMNS, "peak_memory", *metrics}
    keys = {key for values in parameters.values() for key in values}
    if rate.metric not in numbers:
        raise unknown("column", rate.metric, numbers)
    against = rate.against
    if against not in keys:
        raise unknown("column", against, keys)
    found = {trial.number: parameters[trial.configuration].get(against) for trial in trials}
    settings = {number: value for number, value in found.items() if value is not None}
    least = 1 if rate.log_correction else 0
    if not all(isinstance(value, (int, float)) and value > least for value in settings.values()):
        raise InputError(f"a slope against {against} needs numbers above {least}.")
    return settings


def _fit(
    trials: list[TrialRecord], settings: dict[int, float], ranking: Ranking, rate: Rate
) -> tuple[Estimate, int]:
    """Estimate a family's slope, and count the values that are missing."""
    x = np.unique([settings[trial.number] for trial in trials])
    seeds = sorted({trial.seed for trial in trials})
    values = dict(_values(trials, settings, ranking, rate.metric))
    samples = np.array([[values.get((seed, at), math.nan) for at in x] for seed in seeds])
    slope = Estimate.slope(x / np.log(x) if rate.log_correction else x, samples)
    return slope, int(np.isnan(samples).sum())


def _values(
    trials: list[TrialRecord], settings: dict[int, float], ranking: Ranking, metric: str
) -> Iterator[tuple[tuple[int, float], float]]:
    """Yield the metric by seed and setting. A cost has no value if it did not buy a success."""
    by_setting: dict[float, list[TrialRecord]] = defaultdict(list)
    for trial in trials:
        by_setting[settings[trial.number]].append(trial)
    is_cost = metric in COSTS
    for setting, own in by_setting.items():
        for trial in one_for_each_seed(own):
            if ranking.succeeded(trial) if is_cost else has_an_answer(trial):
                yield (trial.seed, setting), trial.value(metric)
