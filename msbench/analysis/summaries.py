"""Rank solvers across tables, by the geometric mean of paired ratios.

Tables share a summary only if one sweep asked for them last, with the same solvers, under one
protocol and one ranking, on one machine. So what a summary says is true of one question.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from msbench.analysis.claims import Estimate
from msbench.analysis.competitors import Competitor, Penalty, choose_setting, name_competitors
from msbench.analysis.names import Names, disambiguated
from msbench.analysis.ratios import Scores, paired_ratio
from msbench.analysis.tables import Row, Scored, Table
from msbench.plugins.ranking import Ranking

#: The trials that a competitor is scored with: by the index of their table, and then by seed.
Chosen = dict[int, dict[int, Scored]]


@dataclass(frozen=True)
class Entry:
    """One competitor in a summary."""

    name: str
    chosen: Chosen
    #: Its score over the leader's, wherever the leader succeeded. A miss counts as what it spent.
    ratio: Estimate
    #: Whether it missed any of those, so that the true ratio is higher.
    is_lower_bound: bool
    #: Whether the seeds show it to be worse than the leader, with every miss counted against it.
    is_behind: bool
    #: The trials that do not count, by the ranking's reason.
    excluded: Counter[str]
    #: The most settings that it had on one workload.
    settings: int

    @property
    def scored(self) -> list[Scored]:
        return [item for table in self.chosen.values() for item in table.values()]

    @property
    def successes(self) -> int:
        return sum(item.score < math.inf for item in self.scored)


@dataclass(frozen=True)
class Summary:
    """The competitors of some tables, with the leader first."""

    title: str
    tables: list[Table]
    entries: list[Entry]
    #: The competitors that had no trial that counts, each with the reason.
    absent: dict[str, str]

    @property
    def ranking(self) -> Ranking:
        return self.tables[0].ranking

    @property
    def is_seeded(self) -> bool:
        """Whether other seeds would give other instances."""
        return any(table.is_seeded for table in self.tables)


def summarise(tables: list[Table], names: Names) -> list[Summary]:
    """Make a summary for each group of tables that belong together."""
    by_problem: dict[tuple[Hashable, Hashable], list[Table]] = defaultdict(list)
    for table in tables:
        # Negative scores have no ratios. The workload's own table still ranks them.
        if all(score >= 0 for row in table.rows for score in row.scores):
            asked = frozenset(map(Competitor.of, table.rows))
            by_problem[_circumstances(table), (table.latest.problem, asked)].append(table)
    # Kinds of problem in which the same solvers took part are merged.
    merged: dict[Hashable, list[Table]] = defaultdict(list)
    for (circumstances, _), own in by_problem.items():
        taking_part = frozenset(Competitor.of(row) for t in own for row in t.rows if row.scored)
        merged[circumstances, taking_part] += own
    groups = list(merged.values())
    competitor_names, titles = name_competitors(tables), _titles(groups, names)
    return [_summary(titles[k], group, competitor_names) for k, group in enumerate(groups)]


def _circumstances(table: Table) -> Hashable:
    """Give a key that must be equal for tables that share a summary."""
    latest = table.latest
    return latest.sweep.id, latest.configuration.protocol.id, latest.machine.id, table.ranking


def _titles(groups: list[list[Table]], names: Names) -> dict[int, str]:
    """Call each summary by its problems, and by whatever else is needed to tell it from others."""

    def problems(group: list[Table]) -> str:
        return ", ".join(dict.fromkeys(table.latest.problem for table in group))

    def workloads(group: list[Table]) -> str:
        distinct = list(dict.fromkeys(names.workload(table.latest) for table in group))
        return distinct[0] if len(distinct) == 1 else f"{distinct[0]} and {len(distinct) - 1} more"

    def conditions(group: list[Table]) -> str:
        return ", ".join(names.conditions(group[0].latest))

    def solvers(group: list[Table]) -> str:
        return ", ".join(sorted({row.variant.solver.name for row in group[0].rows if row.scored}))

    def detail(describe: Callable[[list[Table]], str]) -> Callable[[list[int]], dict[int, str]]:
        return lambda keys: {key: describe(groups[key]) for key in keys}

    # A problem's name would claim too much for a summary that lacks some of its workloads.
    every_workload: dict[str, set[str]] = defaultdict(set)
    for table in (table for group in groups for table in group):
        every_workload[table.latest.problem].add(table.latest.configuration.workload.id)
    titles = {}
    for k, group in enumerate(groups):
        own = {table.latest.configuration.workload.id for table in group}
        has_all = all(every_workload[table.latest.problem] <= own for table in group)
        titles[k] = problems(group) if has_all else workloads(group)
        if described := conditions(group):
            titles[k] += f" ({described})"
    return disambiguated(
        titles,
        detail(lambda group: group[0].ranking.caption or "time to the target"),
        detail(solvers),
        detail(lambda group: f"sweep {group[0].latest.sweep.id}"),
    )


def _summary(title: str, tables: list[Table], names: dict[Competitor, str]) -> Summary:
    penalties = [Penalty(table) for table in tables]
    chosen: dict[str, Chosen] = defaultdict(dict)
    excluded: dict[str, Counter[str]] = defaultdict(Counter)
    most_settings: Counter[str] = Counter()
    for k, table in enumerate(tables):
        settings: dict[str, list[Row]] = defaultdict(list)
        for row in table.rows:
            name = names[Competitor.of(row)]
            excluded[name] += row.excluded
            if row.scored:
                settings[name].append(row)
        for name, rows in settings.items():
            chosen[name][k] = choose_setting(rows, penalties[k], table.is_seeded)
            most_settings[name] = max(most_settings[name], len(rows))

    penalised = {
        name: {k: {seed: penalties[k](item.score) for seed, item in own[k].items()} for k in own}
        for name, own in chosen.items()
    }
    best = _best_of_all(list(penalised.values()))
    order = sorted(penalised, key=lambda name: (paired_ratio(penalised[name], best).value, name))
    entries = []
    for name in order:
        ratio, is_lower_bound = _shown_ratio(chosen[name], chosen[order[0]], tables, penalties)
        entries.append(
            Entry(
                name=name,
                chosen=chosen[name],
                ratio=ratio,
                is_lower_bound=is_lower_bound,
                is_behind=paired_ratio(penalised[name], penalised[order[0]]).low > 1,
                excluded=excluded[name],
                settings=most_settings[name],
            )
        )
    absent = {name: min(excluded[name]) for name in sorted(excluded.keys() - chosen.keys())}
    return Summary(title, tables, entries, absent)


def _best_of_all(competitors: list[Scores]) -> Scores:
    best: Scores = defaultdict(dict)
    for scores in competitors:
        for k, table in scores.items():
            best[k] |= {seed: min(v, best[k].get(seed, math.inf)) for seed, v in table.items()}
    return best


def _shown_ratio(
    own: Chosen, leader: Chosen, tables: list[Table], penalties: list[Penalty]
) -> tuple[Estimate, bool]:
    """Estimate a ratio from measured numbers alone, and say whether it is only a lower bound."""
    numerators: Scores = defaultdict(dict)
    denominators: Scores = defaultdict(dict)
    has_missed = False
    for k in own.keys() & leader.keys():
        for seed in own[k].keys() & leader[k].keys():
            (trial, score), best = own[k][seed], leader[k][seed].score
            if best == math.inf:
                continue
            denominators[k][seed] = max(best, penalties[k].floor)
            if score < math.inf:
                numerators[k][seed] = max(score, penalties[k].floor)
            else:
                has_missed = True
                if (spent := tables[k].ranking.spent(trial)) > 0:
                    numerators[k][seed] = spent
    return paired_ratio(numerators, denominators), has_missed
