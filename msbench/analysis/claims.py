"""A study's claims: what was published, what was measured, and whether the two agree."""

import math
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from msbench.model.study import ClaimRecord, PlotRecord, Points, StudyRecord, Verdict

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A measured value, with an interval round it."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, samples: ArrayLike, statistic: Callable[..., Any] = np.mean) -> "Estimate":
        """Estimate a statistic of one value for each seed, with its 95% bootstrap interval."""
        values = np.asarray(samples, dtype=float)
        if len(values) < 2:
            return cls(float(statistic(values)) if len(values) else math.nan)
        rng, size = np.random.default_rng(0), (_RESAMPLES // 20, len(values))
        draws = [statistic(values[rng.integers(len(values), size=size)], axis=1) for _ in range(20)]
        ends = np.quantile(draws, [0.025, 0.975], method="nearest")
        return cls(float(statistic(values)), *map(float, ends))

    @classmethod
    def ratio(cls, logs: ArrayLike) -> "Estimate":
        """Estimate a geometric mean from its logarithm for each seed.

        With few seeds the bootstrap alone is too narrow, so the interval is widened to Student's
        where that is wider.
        """
        logs = np.asarray(logs, dtype=float)
        value, low, high = cls.of(logs)
        if (n := len(logs)) > 1:
            half = scipy.special.stdtrit(n - 1, 0.975) * logs.std(ddof=1) / math.sqrt(n)
            low, high = min(low, value - half), max(high, value + half)
        return cls(*(math.exp(min(end, 700)) for end in (value, low, high)))

    @classmethod
    def rate(cls, successes: ArrayLike) -> "Estimate":
        """Estimate a proportion with Wilson's 95% interval, which has width even at 0 and 1."""
        values = np.asarray(successes, dtype=float)
        if not len(values):
            return cls(math.nan)
        n, p, z = len(values), float(np.mean(values > 0)), 1.96
        middle, half = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
        low, high = ((middle + sign * half) / (1 + z * z / n) for sign in (-1, 1))
        return cls(p, max(0.0, round(low, 12)), min(1.0, round(high, 12)))

    @classmethod
    def slope(cls, x: ArrayLike, samples: ArrayLike) -> "Estimate":
        """Estimate the slope of log(mean) against log(x).

        `samples` has a row for each seed, which is resampled whole, and a column for each x.
        """
        logs, values = np.log(np.asarray(x, dtype=float)), np.asarray(samples, dtype=float)
        if len(logs) < 2 or not values.size:
            return cls(math.nan)
        contrast = (logs - logs.mean()) / np.sum((logs - logs.mean()) ** 2)

        def fitted(rows: Any, axis: int = 0) -> Any:
            return np.log(values[rows.astype(int)].mean(axis=axis)) @ contrast

        with np.errstate(all="ignore"):
            return cls.of(np.arange(len(values)), fitted)

    @classmethod
    def extreme(cls, samples: ArrayLike, worst: Callable[..., Any] = np.max) -> "Estimate":
        """Take the worst of some values, for a claim about all of them, with their range."""
        values = np.asarray(samples, dtype=float)
        if not values.size:
            return cls(math.nan)
        return cls(float(worst(values)), float(values.min()), float(values.max()))


@dataclass(frozen=True)
class Claim:
    """A statement that holds if the measured value lies between `low` and `high`.

    `published` is what the paper says, as text. A claim that is `disputed` is known not to
    reproduce: the table says so, and the study does not fail for it.
    """

    text: str
    measured: Estimate
    low: float = -math.inf
    high: float = math.inf
    published: str = ""
    disputed: bool = False

    @classmethod
    def near(
        cls, text: str, measured: Estimate, expected: float, tolerance: float, **details: Any
    ) -> "Claim":
        return cls(text, measured, expected - tolerance, expected + tolerance, **details)

    @property
    def verdict(self) -> Verdict:
        """`not run` means that the sweep has no trials for it, as when overrides narrow it."""
        value = self.measured.value
        if math.isnan(value):
            return "not run"
        if self.low == -math.inf and self.high == math.inf:
            return "reported"
        slack = 1e-12 * abs(value) if math.isfinite(value) else 0  # 0.85 + 0.15 is not quite 1.
        if self.low - slack <= value <= self.high + slack:
            return "holds"
        return "does not reproduce" if self.disputed else "FAILS"

    def record(self) -> ClaimRecord:
        """Give the claim as it is stored."""
        value, low, high = map(float, self.measured)
        return ClaimRecord(
            text=str(self.text),
            measured=value,
            low=float(self.low),
            high=float(self.high),
            published=str(self.published),
            disputed=bool(self.disputed),
            interval=(low, high),
            verdict=self.verdict,
        )


@dataclass(frozen=True)
class Plot:
    """A study's own figure: for each series, its (x, y) points. `x` and `y` are the axes' titles.

    A line of `theory` is drawn dashed, in the colour of the series of its name.
    """

    title: str
    x: str
    y: str
    series: Mapping[str, Iterable[tuple[float, float]]]
    theory: Mapping[str, Iterable[tuple[float, float]]] = field(default_factory=dict)
    log_x: bool = False
    log_y: bool = False

    def record(self) -> PlotRecord:
        """Give the plot as it is stored."""
        series, theory = _as_points(self.series), _as_points(self.theory)
        return PlotRecord(self.title, self.x, self.y, series, theory, self.log_x, self.log_y)


def _as_points(lines: Mapping[str, Iterable[tuple[float, float]]]) -> dict[str, Points]:
    return {str(name): [(float(x), float(y)) for x, y in line] for name, line in lines.items()}


def evaluate(
    name: str, study: Callable[[Any], Iterable[Claim | Plot]], results: Any
) -> StudyRecord:
    """Run a study's function. An exception in it becomes a claim that fails."""
    found = StudyRecord(name, [], [])
    try:
        for item in study(results):
            if isinstance(item, Plot):
                found.plots.append(item.record())
            else:
                found.claims.append(item.record())
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[1:2]
        where = "".join(f" (line {frame.lineno})" for frame in place)
        text = f"the study raises no error, but: {type(error).__name__}: {error}{where}"
        found.claims.append(Claim(text, Estimate(1), high=0).record())
    return found
