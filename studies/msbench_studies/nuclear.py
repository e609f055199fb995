"""Lu, Monteiro and Yuan's two tables, as Monteiro presented them at the FODAVA meeting of 2008.

Their seconds and megabytes come from other machines and programs, so those are only reported.
"""

from collections.abc import Iterator

import numpy as np

from msbench import Answer, Claim, Estimate, Instance, Plot, Results, observer, study
from msbench_solvers.nuclear._reduced import Reduced
from msbench_studies._select import Frame, values, where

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


@observer
class IterationBound:
    """The published bound on MAX-MIN's iterations to a gap of 1; it scales as 1/√gap."""

    def __init__(self, instance: Instance) -> None:
        self._reduced = Reduced(instance.view, needs_full_rank=True)

    def see(self, answer: Answer) -> None:
        """The bound depends on the instance alone."""

    def metrics(self) -> dict[str, float]:
        r = self._reduced
        return {"unit_bound": 2 * r.lam / r.S.min() * np.sqrt(r.q * r.entropy_range)}


@study
def nuclear(results: Results) -> Iterator[Claim | Plot]:
    """The counts at a gap of 0.1 reproduce. Those at 1e-8 come out several times lower."""
    coarse, fine = (where(results.trials, {"stop.gap": gap}) for gap in (0.1, 1e-8))
    for q, (steps, slow, fast) in _COARSE.items():
        if len(own := where(coarse, {"data.q": q})):
            minmax, maxmin = (where(own, {"solver": name}) for name in ("minmax", "maxmin"))
            name = f"gap 0.1, q = {q}, "
            yield Claim.near(
                name + "minmax: iterations", _steps(minmax), steps, steps / 10, published=str(steps)
            )
            yield Claim(name + "maxmin: iterations", _steps(maxmin), 1, 1, "1")
            yield from _costs(name + "minmax", minmax, slow, "")
            yield from _costs(name + "maxmin", maxmin, fast, "")
    maxmin = where(fine, {"solver.point": "averaged"})
    by_size = {q: own for q in _FINE if len(own := where(maxmin, {"data.q": q}))}
    series = {
        "measured": [(q, _steps(own).value) for q, own in by_size.items()],
        "published": [(q, _FINE[q][0][0]) for q in by_size],
        "bound": [(q, 1e4 * np.median(values(own, "unit_bound"))) for q, own in by_size.items()],
    }
    yield Plot("MAX-MIN's iterations to a gap of 1e-8", "q", "iterations", series, log_y=True)
    for q, (smooth, cone) in _FINE.items():
        if len(own := where(fine, {"data.q": q})):
            yield from _fine(f"gap 1e-8, q = {q}, ", own, smooth, cone)


def _fine(name: str, trials: Frame, smooth: tuple, cone: tuple) -> Iterator[Claim]:
    maxmin, published = where(trials, {"solver.point": "averaged"}), smooth[0]
    text, steps = name + "maxmin: iterations", _steps(maxmin)
    yield Claim.near(
        text, steps, published, published / 10, published=str(published), disputed=True
    )
    yield Claim(text + ", at most those published", steps, high=published)
    bound = Estimate.extreme(values(maxmin, "unit_bound", 0) / np.sqrt(1e-8), np.min)
    yield Claim(name + "the bound on iterations, at least those published", bound, low=published)
    yield from _costs(name + "maxmin", maxmin, *smooth[1:])
    if len(own := where(trials, {"solver": "cone_program"})):
        ending = "".join(f" ({status})" for status in sorted(set(own.status) - {"solved"}))
        yield Claim(f"{name}cone program: iterations{ending}", _steps(own), published=str(cone[0]))
        yield from _costs(name + "cone program", own, *cone[1:])


def _steps(trials: Frame) -> Estimate:
    return Estimate.of(np.where(trials.status == "solved", trials.steps, np.inf), np.median)


def _costs(name: str, trials: Frame, seconds: object, megabytes: object) -> Iterator[Claim]:
    time = Estimate.of(values(trials, "time"), np.median)
    memory = Estimate.of(values(trials, "peak_memory") / 1e6, np.median)
    yield Claim(f"{name}: seconds", time, published=str(seconds))
    yield Claim(f"{name}: megabytes added", memory, published=str(megabytes))
