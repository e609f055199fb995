"""The numbers in the report's lines: medians of traces over seeds, and distributions."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from msbench.model.measurement import Trace
from msbench.reporting.vega import Line

#: The most points in a convergence curve, and about the most in a distribution.
_CURVE_POINTS, _DISTRIBUTION_POINTS = 36, 120
#: An error is drawn no lower than this, and is taken for no answer above the other.
_LOWEST, _HIGHEST = 1e-16, 1e30


def median_curve(name: str, traces: list[Trace], cost: str, metric: str) -> Line:
    """Give the median and the quartiles of a metric over seeds, against a cost such as time.

    A run that has ended keeps its last value, and one that has no answer yet counts as infinite.
    """
    runs = [
        sorted((p.value(cost), p.value(metric)) for p in t if p.value(cost) > 0) for t in traces
    ]
    costs = np.unique([x for run in runs for x, _ in run])
    if not len(costs):
        return Line(name, [], [])
    grid = (
        costs if len(costs) <= _CURVE_POINTS else np.geomspace(costs[0], costs[-1], _CURVE_POINTS)
    )
    is_black_box = any("setting" in trace[0].metrics for trace in traces if trace)
    table = [_on_grid(run, grid, metric != "objective", is_black_box) for run in runs]
    low, middle, high = np.quantile(table, [0.25, 0.5, 0.75], axis=0, method="nearest")
    kept = len(grid)
    if middle[-1] <= _LOWEST:  # The flat end of a curve that has reached zero is left out.
        moves = (np.diff(np.nan_to_num([low, middle, high])) != 0).any(axis=0)
        kept = np.flatnonzero(np.append(True, moves))[-1] + 1
    return Line(name, list(grid[:kept]), list(middle[:kept]), (list(low[:kept]), list(high[:kept])))


def _on_grid(
    run: list[tuple[float, float]], grid: np.ndarray, is_logarithmic: bool, is_black_box: bool
) -> np.ndarray:
    """Interpolate one run, along the straight lines of its plot."""
    if not run:
        return np.full(len(grid), math.inf)
    x, y = np.array(run).T
    y = np.nan_to_num(y, nan=1e99, posinf=1e99)
    if is_black_box:  # It counts with its best run in that time.
        y = np.minimum.accumulate(y)
    if is_logarithmic:
        values = np.exp(np.interp(np.log(grid), np.log(x), np.log(np.maximum(y, _LOWEST))))
    else:
        values = np.interp(grid, x, y)
    return np.where((grid >= x[0] * (1 - 1e-9)) & (values < _HIGHEST), values, math.inf)


def first_times(trace: Trace, targets: Iterable[float]) -> list[float]:
    """Give the time at which a run first reached each target, or infinity if it never did."""
    timed = [point for point in trace if point.time > 0]
    return [min((p.time for p in timed if p.error <= t), default=math.inf) for t in targets]


def distributions(samples: Mapping[str, list[float]]) -> list[Line]:
    """Give, for each name, the share of its values that are at most x."""
    finite = [value for values in samples.values() for value in values if 0 < value < math.inf]
    if not finite:
        return []
    lines = []
    for name, values in samples.items():
        ordered = np.sort(values)
        own = np.unique(ordered[np.isfinite(ordered)])
        thinned = own[:: 1 + len(own) // _DISTRIBUTION_POINTS]
        x = np.unique([min(finite), *thinned, *own[-1:], 1.3 * max(finite)])
        lines.append(Line(name, list(x), list(np.searchsorted(ordered, x, "right") / len(values))))
    return lines
