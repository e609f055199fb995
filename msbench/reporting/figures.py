"""Choose the figures of a report, and draw each from the tables and the summaries."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from msbench.analysis.families import family_of
from msbench.analysis.names import Names
from msbench.analysis.overview import Overview
from msbench.analysis.tables import Row, Table
from msbench.model.record import TrialRecord
from msbench.model.study import PlotRecord
from msbench.reporting import curves, vega
from msbench.reporting.vega import Axis, Line, Palette, Spec

#: Limits that keep the page small: curves in all, seeds in a curve, and scaling plots.
MAX_CURVES, MAX_SEEDS, _MAX_SCALINGS = 1200, 20, 24
_COST_TITLES = {"time": "seconds", "steps": "steps", "queries": "queries"}
_SHARE = (0, 1.02)


@dataclass(frozen=True)
class Figure:
    section: str
    name: str
    spec: Spec


class Figures:
    """All the figures of one report, in which a solver keeps its colour."""

    def __init__(self, overview: Overview) -> None:
        self._summaries, self._tables = overview.summaries, overview.tables
        entries = [[entry.name for entry in summary.entries] for summary in self._summaries]
        rows = [sorted(row.name for row in table.rows if row.scored) for table in self._tables]
        self.palette = Palette([*entries, *rows])
        #: The tables whose traces are drawn: all, or an even sample.
        self.drawn = self._tables[:: max(1, math.ceil(sum(map(len, rows)) / MAX_CURVES))]
        trials = [trial for table in self.drawn for row in table.rows for trial in _sample(row)]
        self._traces = overview.results.read_traces(trials)

    def all(self) -> list[Figure]:
        figures = [
            *self._rankings(),
            *self._convergence(),
            *self._profiles(),
            *self._runtimes(),
            *islice(self._scalings(), _MAX_SCALINGS),
        ]
        return [figure for figure in figures if figure.spec["data"]["values"]]

    def _rankings(self) -> Iterator[Figure]:
        for summary in self._summaries:
            if len(summary.entries) > 1:
                over = "95% interval" if summary.is_seeded else "95% interval of repeats"
                ratio = f"{summary.ranking.quantity} over {summary.entries[0].name}'s"
                axis = Axis(f"{ratio} (geometric mean, {over})", log=True)
                # What a solver spent on nothing but misses would look like a score.
                points = {entry.name: entry.ratio for entry in summary.entries if entry.successes}
                spec = vega.intervals(summary.title, points, axis, self.palette)
                yield Figure("ranking", summary.title, spec)

    def _convergence(self) -> Iterator[Figure]:
        # The slowest workload comes first, since its curves show the most.
        for table in sorted(self.drawn, key=_slowness, reverse=True):
            traces = {
                row.name: [self._traces[t.number] for t in _sample(row)] for row in table.rows
            }
            points = [point for runs in traces.values() for trace in runs for point in trace]
            if any(point.error >= 0 for point in points):
                floor = table.latest.configuration.protocol.tol / 100
                y = Axis("error", log=True, floor=floor)
            elif any("excess" in point.metrics for point in points):
                y = Axis("excess", log=True)
            else:
                y = Axis("objective")
            has_queries = any("queries" in point.metrics for point in points)
            for cost in ("queries", "time") if has_queries else ("time", "steps"):
                lines = [
                    curves.median_curve(name, runs, cost, y.title) for name, runs in traces.items()
                ]
                axes = Axis(_COST_TITLES[cost], log=True), y
                spec = vega.lines(table.title, lines, axes, self.palette)
                yield Figure("convergence", f"{table.title}, against {cost}", spec)

    def _profiles(self) -> Iterator[Figure]:
        for summary in self._summaries:
            if len(summary.entries) < 2 or not summary.ranking.is_timed:
                continue
            ratios: dict[str, list[float]] = {entry.name: [] for entry in summary.entries}
            for k in range(len(summary.tables)):
                chosen = {entry.name: entry.chosen.get(k, {}) for entry in summary.entries}
                best: dict[int, float] = defaultdict(lambda: math.inf)
                for own in chosen.values():
                    best |= {seed: min(item.score, best[seed]) for seed, item in own.items()}
                for name, own in chosen.items():
                    ratios[name] += [
                        item.score / best[seed] if 0 < best[seed] < math.inf else item.score
                        for seed, item in own.items()
                    ]
            x = Axis("time over the best on the instance", log=True)
            y = Axis("share of instances", limits=_SHARE)
            yield self._distribution("profile", summary.title, ratios, (x, y))

    def _runtimes(self) -> Iterator[Figure]:
        drawn = set(self.drawn)
        for summary in self._summaries:
            latest = summary.tables[0].latest.configuration
            if latest.conditions.ranking.name != "time":
                continue
            targets = np.geomspace(0.1, min(0.1, max(latest.protocol.tol, 1e-12)), 11)
            times: dict[str, list[float]] = defaultdict(list)
            for row in (row for table in summary.tables if table in drawn for row in table.rows):
                for trial in _sample(row):
                    times[row.name] += curves.first_times(self._traces[trial.number], targets)
            axes = (
                Axis("seconds", log=True),
                Axis("share of (instance, target) pairs", limits=_SHARE),
            )
            yield self._distribution("runtime", summary.title, times, axes)

    def _distribution(
        self, section: str, title: str, samples: dict[str, list[float]], axes: tuple[Axis, Axis]
    ) -> Figure:
        lines = curves.distributions(samples)
        spec = vega.lines(title, lines, axes, self.palette, interpolate="step-after")
        return Figure(section, title, spec)

    def _scalings(self) -> Iterator[Figure]:
        """Plot the scores against each numeric parameter in which alone some tables differ."""
        settings: dict[str, dict[Table, float]] = defaultdict(dict)
        for table in self._tables:
            for key, value in table.latest.configuration.parameters.items():
                if key.startswith(("problem.", "data.", "stop.")) and type(value) in (int, float):
                    settings[key][table] = value
        for key, values in sorted(settings.items()):
            if len(set(values.values())) < 2:
                continue
            families: dict[Hashable, dict[float, Table]] = defaultdict(dict)
            for table, value in values.items():
                family = family_of(table.latest.configuration, key, with_solver=False)
                others = [limit for limit in table.limits if not limit.startswith(f"{key}=")]
                families[family, table.ranking, table.latest.machine.id, *others][value] = table
            names = Names((table.latest for table in values), hidden=key)
            for tables in families.values():
                if len(tables) > 1:
                    first = next(iter(tables.values())).latest
                    title = ", ".join([names.workload(first, ", "), *names.conditions(first)])
                    yield self._scaling(title, key, dict(sorted(tables.items())))

    def _scaling(self, title: str, key: str, tables: dict[float, Table]) -> Figure:
        rows: dict[str, dict[float, Row]] = defaultdict(dict)
        for value, table in tables.items():
            for row in table.rows:
                if row.scored:
                    rows[row.variant.id][value] = row
        lines = []
        for own in rows.values():
            low, high = zip(*(row.quartiles for row in own.values()), strict=True)
            medians, name = [row.median for row in own.values()], own[min(own)].name
            lines.append(Line(name, list(own), medians, (low, high)))
        ranking = tables[min(tables)].ranking
        score = "seconds" if ranking.is_timed else ranking.quantity
        are_positive = all(y > 0 for line in lines for y in line.y)
        axes = Axis(key, log=min(tables) > 0), Axis(f"median {score}", log=are_positive)
        spec = vega.lines(title, lines, axes, self.palette, point=True)
        return Figure("scaling", f"{title}, against {key}", spec)


def of_study(study: str, plot: PlotRecord) -> Figure:
    """Draw a plot that a study yielded."""
    lines = [
        Line(name, [x for x, _ in points], [y for _, y in points], reference=is_theory)
        for series, is_theory in ((plot.series, False), (plot.theory, True))
        for name, points in series.items()
    ]
    axes = Axis(plot.x, plot.log_x), Axis(plot.y, plot.log_y)
    palette = Palette([[*plot.series, *plot.theory]])
    spec = vega.lines(plot.title, lines, axes, palette, point=True)
    return Figure(f"study {study}", plot.title, spec)


def _slowness(table: Table) -> float:
    """Give the time that a table's fastest row took in all."""
    totals = (sum(trial.value("time") for trial in row.trials) for row in table.rows)
    return min((total for total in totals if total > 0), default=math.inf)


def _sample(row: Row) -> list[TrialRecord]:
    """Take the trials of a row's first seeds."""
    return [row.scored[seed].trial for seed in sorted(row.scored)[:MAX_SEEDS]]
