"""Who competes in a summary, and with which of its settings on each workload."""

import math
from collections import defaultdict
from typing import NamedTuple

from msbench.analysis.names import differing_versions, disambiguated, short_hash
from msbench.analysis.tables import Row, Scored, Table

#: Where scores are not times, a miss counts as this multiple of the table's worst score.
_MISS_FACTOR = 10


class Competitor(NamedTuple):
    """A solver with one version of its code and its libraries. Its variants are its settings."""

    solver: str
    code: str
    libraries: str

    @classmethod
    def of(cls, row: Row) -> "Competitor":
        choice = row.variant.solver
        return cls(choice.name, choice.code, choice.libraries)


def name_competitors(tables: list[Table]) -> dict[Competitor, str]:
    """Call each by its solver's name or, where that is not enough, by what sets it apart."""
    rows: dict[Competitor, dict[str, Row]] = defaultdict(dict)
    for table in tables:
        for row in table.rows:
            rows[Competitor.of(row)][row.name] = row
    # One that was stored without a fingerprint never meets its namesakes.
    names = {competitor: competitor.solver for competitor in rows}
    known = {competitor: own for competitor, own in rows.items() if competitor.code}
    versions = {}
    for competitor, own in known.items():
        first = next(iter(own.values()))
        versions[competitor] = first.trials[0].provenance.versions
        if len(own) == 1 and sum(other.solver == competitor.solver for other in known) > 1:
            names[competitor] = first.name
    return names | disambiguated(
        {competitor: names[competitor] for competitor in known},
        lambda keys: {key: short_hash("code", key.code) for key in keys},
        lambda keys: differing_versions({key: versions[key] for key in keys}),
        lambda keys: {key: short_hash("libraries", key.libraries) for key in keys},
    )


class Penalty:
    """Gives every trial of a table a positive, finite score, by which solvers are put in order.

    A miss is then never better than a success. What a ratio shows of it is another matter.
    """

    def __init__(self, table: Table) -> None:
        positive = [score for row in table.rows for score in row.scores if 0 < score < math.inf]
        #: A score of zero counts as this, the least positive one.
        self.floor = min(positive, default=1.0)
        worst = max(positive, default=1.0)
        budgets = {t.configuration.conditions for row in table.rows for t in row.trials}
        time_limit = max(conditions.budget.time for conditions in budgets)
        self._miss = max(time_limit, worst) if table.ranking.is_timed else _MISS_FACTOR * worst

    def __call__(self, score: float) -> float:
        return self._miss if score == math.inf else max(score, self.floor)


def choose_setting(settings: list[Row], penalty: Penalty, is_seeded: bool) -> dict[int, Scored]:
    """Give, for each seed, the trial of the setting that a competitor is scored with.

    Each half of the seeds gets the setting that did best on the other half. Repeats of a single
    instance have nothing to hold out, so they all get the best setting.
    """
    seeds = sorted({seed for row in settings for seed in row.scored})

    def best_on(judging: list[int]) -> Row:
        def demerit(row: Row) -> tuple[int, float, str]:
            scores = [row.scored[seed].score for seed in judging if seed in row.scored]
            return -len(scores), sum(math.log(penalty(score)) for score in scores), row.name

        return min(settings, key=demerit)

    if len(settings) == 1:
        return settings[0].scored
    if not is_seeded or len(seeds) == 1:
        return best_on(seeds).scored
    chosen: dict[int, Scored] = {}
    for held_out, judging in ((seeds[::2], seeds[1::2]), (seeds[1::2], seeds[::2])):
        scored = best_on(judging).scored
        chosen |= {seed: scored[seed] for seed in held_out if seed in scored}
    return chosen
