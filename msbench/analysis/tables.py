"""Put trials that are alike into one table, with a row for each variant.

Trials are alike if they have the same workload, protocol and machine, and the same ranking.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import median
from typing import NamedTuple

from msbench.analysis.lookup import Rankings
from msbench.analysis.names import Names, disambiguated, text
from msbench.model.configuration import Configuration
from msbench.model.identities import Variant
from msbench.model.record import Provenance, TrialRecord
from msbench.model.status import Status
from msbench.plugins.ranking import Ranking, TraceReader


class Scored(NamedTuple):
    """A trial with its score. A miss is infinite, so that it counts against the solver."""

    trial: TrialRecord
    score: float


@dataclass(frozen=True, eq=False)
class Row:
    """One variant on one workload."""

    name: str
    trials: list[TrialRecord]
    #: The trials that count, by seed. The others are tallied by the ranking's reason.
    scored: dict[int, Scored]
    excluded: Counter[str]
    #: The median of the ranking's `shortfall` column.
    shortfall: float

    @property
    def variant(self) -> Variant:
        return self.trials[0].configuration.variant

    @cached_property
    def scores(self) -> list[float]:
        """The scores in rising order."""
        return sorted(scored.score for scored in self.scored.values())

    @property
    def successes(self) -> int:
        return bisect_left(self.scores, math.inf)

    @cached_property
    def median(self) -> float:
        return median(self.scores) if self.scores else math.inf

    @property
    def quartiles(self) -> tuple[float, float]:
        """The quartiles, rounded outwards. With up to four seeds, they are the extremes."""
        skipped = (len(self.scores) - 1) // 4
        return self.scores[skipped], self.scores[-1 - skipped]


@dataclass(frozen=True, eq=False)
class Table:
    """The variants that were run on one workload, best first."""

    title: str
    ranking: Ranking
    rows: list[Row]
    #: The trial that was asked for last. It stands for what all of them share.
    latest: TrialRecord
    #: Whether the seeds picked the instances. If not, they are repeats of one instance.
    is_seeded: bool
    #: The budgets that keep it apart from other tables, such as "stop.steps=10".
    limits: tuple[str, ...]

    def ratio(self, row: Row) -> float:
        """Give a row's median over the best row's."""
        best = self.rows[0].median
        return row.median / best if best > 0 else math.nan


def tabulate(
    trials: list[TrialRecord], names: Names, rankings: Rankings, read_traces: TraceReader
) -> list[Table]:
    """Make the tables of some trials, in the order of their titles."""
    alike: dict[Hashable, list[TrialRecord]] = defaultdict(list)

    @cache
    def group_of(configuration: Configuration, provenance: Provenance) -> list[TrialRecord]:
        ranking = rankings.get(configuration.conditions.ranking)
        workload, protocol = configuration.workload, configuration.protocol
        return alike[workload.id, protocol.id, provenance.machine.id, ranking]

    for trial in trials:
        group_of(trial.configuration, trial.provenance).append(trial)

    groups: list[tuple[list[TrialRecord], Ranking, tuple[str, ...]]] = []
    titles = {}
    for members in alike.values():
        ranking = rankings.get(members[0].configuration.conditions.ranking)
        for limits, group in split_by_budget(members, ranking).items():
            details = [*names.conditions(group[0]), *limits]
            titles[len(groups)] = ", ".join([names.workload(group[0]), *details])
            groups.append((group, ranking, limits))
    titles = disambiguated(
        titles, lambda keys: {key: groups[key][1].caption or "time to the target" for key in keys}
    )
    tables = [
        _table(titles[key], one_for_each_seed(group), ranking, limits, names, read_traces)
        for key, (group, ranking, limits) in enumerate(groups)
    ]
    return sorted(tables, key=lambda table: table.title)


def split_by_budget(
    trials: list[TrialRecord], ranking: Ranking, hidden: str = ""
) -> dict[tuple[str, ...], list[TrialRecord]]:
    """Keep trials apart whose score is what a budget bought, if their budgets differ.

    A limit that ended none of them has bought nothing. The groups are keyed by the limits that tell
    them apart, such as "stop.steps=10". The config key `hidden` is passed over.
    """
    if not ranking.at_budget:
        return {(): trials}
    has_ended_a_trial = {
        "stop.time": any(trial.status is Status.TIMEOUT for trial in trials),
        "stop.steps": any(t.value("steps") == t.configuration.budget.steps for t in trials),
    }
    conditions = {trial.configuration.conditions for trial in trials}
    keys = [
        key
        for key, has_ended in has_ended_a_trial.items()
        if has_ended and key != hidden and len({c.parameters[key] for c in conditions}) > 1
    ]
    groups: dict[tuple[str, ...], list[TrialRecord]] = defaultdict(list)
    for trial in trials:
        values = trial.configuration.conditions.parameters
        groups[tuple(f"{key}={text(values[key] or 'null')}" for key in keys)].append(trial)
    return groups


def one_for_each_seed(trials: Iterable[TrialRecord]) -> list[TrialRecord]:
    """Where a trial was run under several budgets, keep the run under the most generous."""
    kept: dict[Hashable, dict[int, TrialRecord]] = defaultdict(dict)
    by_seed_of = cache(lambda configuration: kept[configuration.key])
    for trial in trials:
        by_seed = by_seed_of(trial.configuration)
        other = by_seed.setdefault(trial.seed, trial)
        if other is not trial and _generosity(trial) > _generosity(other):
            by_seed[trial.seed] = trial
    return [trial for by_seed in kept.values() for trial in by_seed.values()]


def _generosity(trial: TrialRecord) -> tuple[float, ...]:
    # One budget may have more time and another more steps. If a trial solved, it had enough.
    return trial.status is Status.SOLVED, *trial.configuration.budget.size, *trial.recency


def _table(
    title: str,
    trials: list[TrialRecord],
    ranking: Ranking,
    limits: tuple[str, ...],
    names: Names,
    read_traces: TraceReader,
) -> Table:
    by_variant: dict[str, list[Scored]] = defaultdict(list)
    for trial, score in zip(trials, ranking.scores(trials, read_traces), strict=True):
        counted = math.inf if math.isnan(score) else score
        by_variant[trial.configuration.variant.id].append(Scored(trial, counted))
    rows = [_row(names.variant(own[0].trial), own, ranking) for own in by_variant.values()]
    return Table(
        title=title,
        ranking=ranking,
        rows=sorted(rows, key=lambda row: _place(row, ranking)),
        latest=max(trials, key=lambda trial: trial.recency),
        is_seeded=any(trial.is_seeded for trial in trials),
        limits=limits,
    )


def _row(name: str, all_scored: list[Scored], ranking: Ranking) -> Row:
    scored, excluded = {}, Counter[str]()
    for item in all_scored:
        if reason := ranking.exclusion(item.trial):
            excluded[reason] += 1
        else:
            scored[item.trial.seed] = item
    shortfalls = [trial.value(ranking.shortfall) for trial, _ in scored.values()] or [math.inf]
    shortfall = median([math.inf if math.isnan(value) else value for value in shortfalls])
    return Row(name, [item.trial for item in all_scored], scored, excluded, shortfall)


def _place(row: Row, ranking: Ranking) -> tuple[bool, float, float, float, str]:
    """Give a key that sorts the better of two rows first."""
    missed = 1 - row.successes / max(1, len(row.scores))
    first, second = (missed, row.median) if ranking.successes_first else (row.median, missed)
    return not row.scores, first, second, row.shortfall, row.name
