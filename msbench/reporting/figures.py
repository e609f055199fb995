"""Which figures a sweep gets, and the numbers in them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from msbench.analysis.labels import labeller
from msbench.analysis.league import League
from msbench.analysis.summary import Contest, Standing
from msbench.reporting import vega
from msbench.reporting.vega import Axis, Line, Palette, Spec
from msbench.store.results import Results, Row

#: Limits that keep the page small: curves in all, seeds in a curve, and scaling plots.
MAX_CURVES, MAX_SEEDS, _MAX_SCALINGS = 1200, 20, 24
_GRID = 36
_COSTS = {"time": "seconds", "steps": "steps", "queries": "queries"}


@dataclass(frozen=True)
class Figure:
    section: str
    name: str
    spec: Spec


class Figures:
    """All the figures of one report, in which a solver keeps its colour."""

    def __init__(self, results: Results, contests: list[Contest], leagues: list[League]) -> None:
        self._leagues, self._contests = leagues, contests
        names = [[entry.solver for entry in league.entries] for league in leagues]
        labels = [
            [s.solver for s in sorted(c.standings, key=lambda s: s.solver) if s.scores]
            for c in contests
        ]
        self.palette = Palette([*names, *labels])
        #: The contests whose traces are drawn: all, or an even sample.
        curves = sum(map(len, labels))
        self.drawn = contests[:: max(1, math.ceil(curves / MAX_CURVES))]
        ids = [row["trial"] for c in self.drawn for s in c.standings for row in _sample(s)]
        self._traces = results.trace_rows(ids)

    def all(self) -> list[Figure]:
        sections = (
            self._rankings(),
            self._convergence(),
            self._profiles(),
            self._runtimes(),
            self._scalings(),
        )
        return [
            figure for section in sections for figure in section if figure.spec["data"]["values"]
        ]

    def _rankings(self) -> Iterator[Figure]:
        for league in self._leagues:
            if len(league.entries) > 1:
                what = "time" if league.rule.timed else league.rule.name
                axis = Axis(
                    f"{what} over {league.entries[0].solver}'s (geometric mean, 95% interval)", True
                )
                points = {entry.solver: entry.ratio for entry in league.entries}
                yield Figure(
                    "ranking",
                    league.title,
                    vega.intervals(league.title, points, axis, self.palette),
                )

    def _convergence(self) -> Iterator[Figure]:
        # The slowest problem first: its curves show the most.
        for contest in sorted(self.drawn, key=_slowness, reverse=True):
            traces = {
                s.solver: [self._traces[row["trial"]] for row in _sample(s)]
                for s in contest.standings
            }
            points = [p for runs in traces.values() for trace in runs for p in trace]
            metric = "error" if any(p["error"] >= 0 for p in points) else "excess"
            if not any(metric in p for p in points):
                metric = "objective"
            floor = contest.standings[0].rows[0]["stop.tol"] / 100 if metric == "error" else 0.0
            has_queries = any("queries" in p for p in points)
            for cost in ("queries", "time") if has_queries else ("time", "steps"):
                series = [_median_curve(name, runs, cost, metric) for name, runs in traces.items()]
                axes = (
                    Axis(_COSTS[cost], log=True),
                    Axis(metric, log=metric != "objective", floor=floor),
                )
                spec = vega.lines(contest.title, series, axes, self.palette)
                yield Figure("convergence", f"{contest.title}, against {cost}", spec)

    def _profiles(self) -> Iterator[Figure]:
        for league in self._leagues:
            scores = {
                name: {(k, s): v for k in own for s, v in own[k].items()}
                for name, own in league.scores.items()
            }
            instances = {key for own in scores.values() for key in own}
            if len(scores) < 2 or not league.rule.timed:
                continue
            best = {
                key: min(own.get(key, math.inf) for own in scores.values()) for key in instances
            }
            ratios = {
                entry.solver: [
                    v / best[key] if v < math.inf else v for key, v in scores[entry.solver].items()
                ]
                for entry in league.entries
            }
            axes = (
                Axis("time over the best on the instance", True),
                Axis("share of instances", limits=(0, 1.02)),
            )
            yield self._distribution("profile", league.title, ratios, axes)

    def _runtimes(self) -> Iterator[Figure]:
        drawn = {id(contest) for contest in self.drawn}
        for league in (league for league in self._leagues if league.rule.name == "time"):
            times: dict[str, list[float]] = defaultdict(list)
            for standing in (s for c in league.contests if id(c) in drawn for s in c.standings):
                for row in _sample(standing):
                    targets = np.geomspace(0.1, min(0.1, max(row["stop.tol"], 1e-12)), 11)
                    times[standing.solver] += _first_times(self._traces[row["trial"]], targets)
            axes = (
                Axis("seconds", True),
                Axis("share of (instance, target) pairs", limits=(0, 1.02)),
            )
            yield self._distribution("runtime", league.title, times, axes)

    def _distribution(
        self, section: str, title: str, samples: dict[str, list[float]], axes: Any
    ) -> Figure:
        finite = [value for values in samples.values() for value in values if 0 < value < math.inf]
        series = []
        for name, values in samples.items() if finite else ():
            ordered = np.sort(values)
            own = np.unique(ordered[np.isfinite(ordered)])
            x = np.unique([min(finite), *own[:: 1 + len(own) // 120], *own[-1:], 1.3 * max(finite)])
            series.append(
                Line(name, list(x), list(np.searchsorted(ordered, x, "right") / len(values)))
            )
        return Figure(
            section, title, vega.lines(title, series, axes, self.palette, interpolate="step-after")
        )

    def _scalings(self) -> Iterator[Figure]:
        rows = [contest.standings[0].rows[0] for contest in self._contests]
        keys = sorted(
            {k for row in rows for k in row if k.startswith(("problem.", "data.", "stop."))}
        )
        made = 0
        for key in keys:
            numeric = [
                (c, row)
                for c, row in zip(self._contests, rows, strict=True)
                if type(row.get(key)) in (int, float)
            ]
            if len({row[key] for _, row in numeric}) < 2:
                continue
            others = [{k: v for k, v in row.items() if k != key} for _, row in numeric]
            labellers = [labeller(others, kind) for kind in ("problem", "data", "stop")]
            families: dict[tuple, list[tuple[float, Contest]]] = defaultdict(list)
            for contest, row in numeric:
                title = ", ".join(filter(None, (label(row) for label in labellers)))
                families[title, contest.rule, row["cpu"]].append((row[key], contest))
            for (title, _, _), members in families.items():
                if len(members) > 1 and (made := made + 1) <= _MAX_SCALINGS:
                    yield self._scaling(title, key, sorted(members, key=lambda member: member[0]))

    def _scaling(self, title: str, key: str, members: list[tuple[float, Contest]]) -> Figure:
        points: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        for value, contest in members:
            for standing in (s for s in contest.standings if s.scores):
                points[standing.solver].append((value, standing.median, *standing.spread))
        series = []
        for name, own in points.items():
            x, y, low, high = zip(*own, strict=True)
            series.append(Line(name, x, y, (low, high)))
        rule = members[0][1].rule
        positive = all(y > 0 for line in series for y in line.y)
        axes = (
            Axis(key, log=members[0][0] > 0),
            Axis(f"median {'seconds' if rule.timed else rule.name}", positive),
        )
        return Figure(
            "scaling",
            f"{title}, against {key}",
            vega.lines(title, series, axes, self.palette, point=True),
        )


def of_study(study: str, plot: Row) -> Figure:
    """A plot that a study yielded."""
    series = [
        Line(name, [x for x, _ in points], [y for _, y in points], reference=part == "theory")
        for part in ("series", "theory")
        for name, points in plot[part].items()
    ]
    axes = Axis(plot["x"], plot["log_x"]), Axis(plot["y"], plot["log_y"])
    palette = Palette([[*plot["series"], *plot["theory"]]])
    return Figure(
        f"study {study}",
        plot["title"],
        vega.lines(plot["title"], series, axes, palette, point=True),
    )


def _slowness(contest: Contest) -> float:
    return min(sum(row["time"] or math.inf for row in s.rows) for s in contest.standings)


def _sample(standing: Standing) -> list[Row]:
    tried = (row for row in standing.rows if row["status"] != "unsupported")
    return sorted(tried, key=lambda row: row["seed"])[:MAX_SEEDS]


def _median_curve(name: str, traces: list[list[Row]], cost: str, metric: str) -> Line:
    """The median and quartiles over seeds. A run that has ended keeps its last value, and one that
    has no answer yet counts as infinite."""
    runs = [
        sorted(
            (p[cost], p[metric]) for p in t if (p.get(cost) or 0) > 0 and p.get(metric) is not None
        )
        for t in traces
    ]
    costs = np.unique([x for run in runs for x, _ in run])
    if not len(costs):
        return Line(name, [], [])
    grid = costs if len(costs) <= _GRID else np.geomspace(costs[0], costs[-1], _GRID)
    table = np.full((len(runs), len(grid)), math.inf)
    is_black_box = any("setting" in point for trace in traces for point in trace[:1])
    for values, run in zip(table, runs, strict=True):
        if run:
            x, y = np.array(run).T
            # Between checkpoints, along the straight line of a log-log plot.
            floor = 1e-16 if metric != "objective" else -math.inf
            y = np.maximum(np.nan_to_num(y, nan=1e99, posinf=1e99), floor)
            y = np.minimum.accumulate(y) if is_black_box else y  # Its best run in that time.
            inside = (
                np.exp(np.interp(np.log(grid), np.log(x), np.log(y)))
                if floor > 0
                else np.interp(grid, x, y)
            )
            values[:] = np.where((grid >= x[0] * (1 - 1e-9)) & (inside < 1e30), inside, math.inf)
    low, middle, high = np.quantile(table, [0.25, 0.5, 0.75], axis=0, method="nearest")
    moving = np.append(True, (np.diff(np.nan_to_num([low, middle, high])) != 0).any(axis=0))
    kept = slice(np.flatnonzero(moving)[-1] + 1) if middle[-1] <= 1e-16 else slice(None)
    return Line(name, list(grid[kept]), list(middle[kept]), (list(low[kept]), list(high[kept])))


def _first_times(trace: list[Row], targets: Any) -> list[float]:
    timed = [point for point in trace if point["time"] > 0]
    return [min((p["time"] for p in timed if p["error"] <= t), default=math.inf) for t in targets]
