"""For each problem, how often each solver succeeded, and with what score."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median

from msbench.analysis import numbers
from msbench.analysis.labels import labeller
from msbench.analysis.ranking import Rule, Traces, rule_of, scores
from msbench.store.results import Row


@dataclass(frozen=True)
class Standing:
    """One solver configuration on one problem."""

    solver: str
    statuses: Counter[str]
    #: By seed, without `unsupported` trials. A miss is infinite, so it counts against the solver.
    scores: dict[int, float]
    #: The median of the rule's `shortfall` column.
    shortfall: float
    rows: list[Row]

    @property
    def successes(self) -> int:
        return sum(map(math.isfinite, self.scores.values()))

    @property
    def median(self) -> float:
        return median(self.scores.values()) if self.scores else math.inf

    @property
    def spread(self) -> tuple[float, float]:
        """The quartiles, rounded outwards: with up to four seeds, the least and the most."""
        ordered, skipped = sorted(self.scores.values()), (len(self.scores) - 1) // 4
        return ordered[skipped], ordered[-1 - skipped]


@dataclass(frozen=True)
class Contest:
    """The solvers of one problem, best first."""

    title: str
    rule: Rule
    standings: list[Standing]

    def ratio(self, standing: Standing) -> float:
        best = self.standings[0].median
        return standing.median / best if best > 0 else math.nan

    @property
    def header(self) -> tuple[str, ...]:
        median = "median time" if self.rule.timed else "median"
        return "solver", self.rule.success, median, "quartiles", "vs best", ""

    def cells(self, standing: Standing) -> tuple[str, ...]:
        """A standing's row of the table."""
        show = numbers.duration if self.rule.timed else numbers.number
        scored, tried = math.isfinite(standing.median), len(standing.scores)
        return (
            standing.solver,
            f"{standing.successes}/{tried}" if tried else "-",
            show(standing.median) if scored else "-",
            " to ".join(map(show, standing.spread)) if scored and tried > 1 else "-",
            f"{numbers.digits(ratio)}x" if math.isfinite(ratio := self.ratio(standing)) else "-",
            self._misses(standing),
        )

    def _misses(self, standing: Standing) -> str:
        rule = self.rule
        normal = ("solved",) if rule.name == "time" else ("solved", "finished")
        parts = [f"{n} {status}" for status, n in standing.statuses.items() if status not in normal]
        always = rule.shortfall != "error"
        if (always or not math.isfinite(standing.median)) and math.isfinite(standing.shortfall):
            digits = 6 if rule.shortfall == "objective" else 2
            parts.append(f"{rule.shortfall} {standing.shortfall:.{digits}g}")
        return ", ".join(parts)


def summarise(rows: list[Row], traces: Traces) -> list[Contest]:
    """Trials timed on different CPU models are never pooled."""
    problem, data, stop, solver = (labeller(rows, k) for k in ("problem", "data", "stop", "solver"))
    several_cpus = len({row["cpu"] for row in rows}) > 1
    groups: dict[tuple[str, Rule], list[Row]] = defaultdict(list)
    for row in rows:
        instance = " on ".join(filter(None, [problem(row), data(row)]))
        title = ", ".join(filter(None, [instance, stop(row), row["cpu"] if several_cpus else ""]))
        groups[title, rule_of(row)].append(row)

    contests = []
    for (title, rule), members in groups.items():
        mixed = len({row.get("observer") for row in members}) > 1
        by_solver: dict[str, list[tuple[Row, float]]] = defaultdict(list)
        for row, score in zip(members, scores(members, traces), strict=True):
            by_solver[
                solver(row) + (" (observed)" if mixed and row.get("observer") else "")
            ].append((row, score))
        standings = [_standing(name, scored, rule) for name, scored in by_solver.items()]
        contests.append(Contest(title, rule, sorted(standings, key=lambda s: _rank(s, rule))))
    return sorted(contests, key=lambda contest: contest.title)


def _standing(solver: str, scored: list[tuple[Row, float]], rule: Rule) -> Standing:
    tried = [(row, score) for row, score in scored if row["status"] != "unsupported"]
    shortfalls = [row.get(rule.shortfall) for row, _ in tried] or [None]
    return Standing(
        solver,
        Counter(row["status"] for row, _ in scored),
        {row["seed"]: score for row, score in tried},
        median(math.inf if value is None else value for value in shortfalls),
        [row for row, _ in scored],
    )


def _rank(standing: Standing, rule: Rule) -> tuple[float, ...]:
    missed = 1 - standing.successes / max(1, len(standing.scores))
    order = (missed, standing.median) if rule.name == "recovery" else (standing.median, missed)
    return not standing.scores, *order, standing.shortfall
