"""Lu, Monteiro and Yuan's two tables, as Monteiro presented them at the FODAVA meeting of 2008.

Their seconds and megabytes come from other machines and programs, so those are only reported.
"""

from collections.abc import Iterator

import numpy as np

from msbench import Answer, Claim, Estimate, Instance, Plot, Results, observer, study
from msbench_solvers.nuclear._reduced import Reduced
from msbench_studies._reference import median_claim
from msbench_studies._select import Frame, column, if_solved, values, where

#: By q, at a gap of 0.1: MIN-MAX's iterations, its seconds, and MAX-MIN's seconds.
_COARSE = {
    100: (610, 29.6, 0.91),
    200: (1310, 432.92, 8.36),
    300: (2061, 2155.76, 31.23),
    400: (2848, 7831.09, 76.75),
    500: (3628, 21128.7, 156.68),
    600: (4436, 47356.32, 276.64),
    700: (5280, 98573.73, 456.61),
    800: (6108, 176557.49, 699.47),
}
#: By q, at a gap of 1e-8: iterations, seconds and megabytes of MAX-MIN and of the cone program.
_FINE: dict[int, tuple[tuple, tuple]] = {
    10: ((3455, 3.61, 2.67), (17, 5.86, 279)),
    20: ((1696, 6.9, 2.93), (15, 77.25, 483)),
    30: ((1279, 13.33, 3.23), (15, 506.14, 1338)),
    40: ((1183, 25.34, 3.63), (15, 2205.13, 4456)),
    50: ((1073, 40.66, 4.23), (19, 8907.12, 10445)),
    60: ((1017, 62.9, 4.98), ("none", "none", "over 16109")),
}
#: By q, at a gap of 1e-8: the range of MAX-MIN's iterations in an independent implementation.
_INDEPENDENT = {
    10: (258, 407),
    20: (210, 232),
    30: (193, 200),
    40: (181, 183),
    50: (167, 174),
    60: (162, 166),
}
#: The range of the bound on those iterations, over all these sizes, in that implementation.
_BOUND = (35_000, 42_000)
#: The largest q at which the cone program must finish. Above it, a miss is only reported.
_SMALL_CONE = 10


@observer
class IterationBound:
    """The published bound on MAX-MIN's iterations to a gap of 1; it scales as 1/√gap."""

    def __init__(self, instance: Instance) -> None:
        self._reduced = Reduced(instance.view, needs_full_rank=True)

    def see(self, answer: Answer) -> None:
        """Ignore the answer, since the bound depends on the instance alone."""

    def metrics(self) -> dict[str, float]:
        r = self._reduced
        return {"unit_bound": 2 * r.lam / r.S.min() * np.sqrt(r.q * r.entropy_range)}


@study
def nuclear(results: Results) -> Iterator[Claim | Plot]:
    """The counts at a gap of 0.1 reproduce. Those at 1e-8 come out several times lower."""
    coarse, fine = (where(results.trials, {"stop.gap": gap}) for gap in (0.1, 1e-8))
    for q, (steps, minmax_seconds, maxmin_seconds) in _COARSE.items():
        if len(selected := where(coarse, {"data.q": q})):
            minmax, maxmin = (where(selected, {"solver": name}) for name in ("minmax", "maxmin"))
            name = f"gap 0.1, q = {q}, "
            yield Claim.near(
                name + "minmax: iterations", _steps(minmax), steps, steps / 10, published=str(steps)
            )
            most = Estimate.extreme(if_solved(maxmin, "steps"))
            yield Claim(name + "maxmin: iterations", most, 1, 1, "1")
            yield from _costs(name + "minmax", minmax, minmax_seconds, "")
            yield from _costs(name + "maxmin", maxmin, maxmin_seconds, "")
    maxmin = where(fine, {"solver.point": "averaged"})
    by_size = {q: selected for q in _FINE if len(selected := where(maxmin, {"data.q": q}))}
    series = {
        "measured": [(q, _steps(selected).value) for q, selected in by_size.items()],
        "published": [(q, _FINE[q][0][0]) for q in by_size],
        "bound": [
            (q, 1e4 * np.median(values(selected, "unit_bound"))) for q, selected in by_size.items()
        ],
    }
    yield Plot("MAX-MIN's iterations to a gap of 1e-8", "q", "iterations", series, log_y=True)
    for q in _FINE:
        if len(selected := where(fine, {"data.q": q})):
            yield from _maxmin(q, where(selected, {"solver.point": "averaged"}))
        if len(selected := where(fine, {"data.q": q, "solver": "cone_program"})):
            yield from _cone_program(q, selected)


def _maxmin(q: int, trials: Frame) -> Iterator[Claim]:
    (published, seconds, megabytes), _ = _FINE[q]
    name, steps = f"gap 1e-8, q = {q}, maxmin", if_solved(trials, "steps")
    text = f"{name}: iterations"
    yield Claim.near(
        text, _steps(trials), published, published / 10, published=str(published), disputed=True
    )
    yield Claim(f"{text}, at most those published", Estimate.extreme(steps), high=published)
    yield median_claim(f"{text}, as found independently", steps, _INDEPENDENT[q])
    bounds = values(trials, "unit_bound") / np.sqrt(1e-8)
    yield median_claim(f"{name}: the bound on iterations", bounds, _BOUND, f"≥ {published}")
    yield from _costs(name, trials, seconds, megabytes)


def _cone_program(q: int, trials: Frame) -> Iterator[Claim]:
    _, (published, seconds, megabytes) = _FINE[q]
    name = f"gap 1e-8, q = {q}, cone program"
    ending = "".join(f" ({status})" for status in sorted(set(trials.status) - {"solved"}))
    text = f"{name}: iterations{ending}"
    # It declines if cvxpy, which is optional, is not installed.
    trials = trials[trials.status != "unsupported"]
    steps = np.where(trials.status == "solved", trials.steps, np.inf)
    most = published if q <= _SMALL_CONE else np.inf
    yield Claim(text, Estimate.extreme(steps), high=most, published=str(published))
    yield from _costs(name, trials, seconds, megabytes)


def _steps(trials: Frame) -> Estimate:
    return Estimate.of(if_solved(trials, "steps"), np.median)


def _costs(name: str, trials: Frame, seconds: object, megabytes: object) -> Iterator[Claim]:
    """Report what the trials spent. One that was killed before it could say counts as infinite."""
    for words, key, unit, published in (
        ("seconds", "time", 1, seconds),
        ("megabytes added", "peak_memory", 1e6, megabytes),
    ):
        spent = np.nan_to_num(column(trials, key) / unit, nan=np.inf)
        yield Claim(f"{name}: {words}", Estimate.of(spent, np.median), published=str(published))
