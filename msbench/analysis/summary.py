"""For each problem, how often and how fast each solver reached the target."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median

from msbench.analysis.labels import labeller
from msbench.store.results import Row


@dataclass(frozen=True)
class Standing:
    """One solver configuration on one problem, over the seeds."""

    solver: str
    statuses: Counter[str]
    #: Seconds to the target. A miss is infinite, so that it counts against the solver.
    times: list[float]
    median_error: float

    @property
    def median(self) -> float:
        return median(self.times) if self.times else math.inf

    @property
    def spread(self) -> tuple[float, float]:
        """The quartiles, rounded outwards: with up to four seeds, the least and the most."""
        ordered, skipped = sorted(self.times), (len(self.times) - 1) // 4
        return ordered[skipped], ordered[-1 - skipped]


@dataclass(frozen=True)
class Contest:
    """The solvers of one problem, best first."""

    title: str
    standings: list[Standing]

    def ratio(self, standing: Standing) -> float:
        return standing.median / self.standings[0].median


def summarise(rows: list[Row]) -> list[Contest]:
    """Trials timed on different CPU models are never pooled."""
    problem, data, stop, solver = (labeller(rows, k) for k in ("problem", "data", "stop", "solver"))
    several_cpus = len({row["cpu"] for row in rows}) > 1
    groups: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        instance = " on ".join(filter(None, [problem(row), data(row)]))
        title = ", ".join(filter(None, [instance, stop(row), row["cpu"] if several_cpus else ""]))
        groups[title][solver(row)].append(row)
    return [
        Contest(title, sorted((_standing(*item) for item in solvers.items()), key=_rank))
        for title, solvers in sorted(groups.items())
    ]


def _standing(solver: str, rows: list[Row]) -> Standing:
    tried = [row for row in rows if row["status"] != "unsupported"]
    times = [row["time"] if row["status"] == "solved" else math.inf for row in tried]
    errors = [math.inf if row["error"] is None else row["error"] for row in tried]
    statuses = Counter(row["status"] for row in rows)
    return Standing(solver, statuses, times, median(errors) if errors else math.inf)


def _rank(standing: Standing) -> tuple[float, ...]:
    return not standing.times, standing.median, -standing.statuses["solved"], standing.median_error
