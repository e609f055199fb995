"""A study's claims: what was published, what was measured, and whether the two agree."""

import math
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from msbench.model.study import ClaimRecord, PlotRecord, Points, StudyRecord, Verdict

_RESAMPLES, _MOST_RESAMPLED_SEEDS = 2000, 2000
#: The relative error that an end of an accepted range may have: 0.85 + 0.15 is not quite 1.
_ROUNDING = 1e-12

#: The interval of an `extreme` is the range of its samples. Any other is an uncertainty.
_Kind = Literal["statistic", "rate", "extreme"]


class _ValueAndInterval(NamedTuple):
    value: float
    low: float
    high: float


class Estimate(_ValueAndInterval):
    """A measured value, with an interval round it.

    It is the tuple `(value, low, high)`. What a verdict needs besides is kept outside the tuple.
    """

    kind: _Kind = "statistic"
    #: How many samples it rests on, if that is known. With none, a claim was not run.
    sample_count: int | None = None

    def __new__(
        cls,
        value: float,
        low: float = math.nan,
        high: float = math.nan,
        *,
        kind: _Kind = "statistic",
        sample_count: int | None = None,
    ) -> "Estimate":
        estimate = super().__new__(cls, value, low, high)
        estimate.kind, estimate.sample_count = kind, sample_count
        return estimate

    @classmethod
    def of(cls, samples: ArrayLike, statistic: Callable[..., Any] = np.mean) -> "Estimate":
        """Estimate a statistic of one value for each seed, with its 95% bootstrap interval."""
        values = np.asarray(samples, dtype=float)
        if len(values) < 2:
            value = float(statistic(values)) if len(values) else math.nan
            return cls(value, sample_count=len(values))
        rng, size = np.random.default_rng(0), (_RESAMPLES // 20, len(values))
        draws = [statistic(values[rng.integers(len(values), size=size)], axis=1) for _ in range(20)]
        low, high = np.quantile(draws, [0.025, 0.975], method="nearest")
        return cls(float(statistic(values)), float(low), float(high), sample_count=len(values))

    @classmethod
    def ratio(cls, logs: ArrayLike) -> "Estimate":
        """Estimate a geometric mean from its logarithm for each seed.

        With few seeds the bootstrap alone is too narrow, so the interval is widened to Student's
        where that is wider. With very many the two agree, and Student's alone is used.
        """
        logs = np.asarray(logs, dtype=float)
        is_few = len(logs) <= _MOST_RESAMPLED_SEEDS
        value, low, high = cls.of(logs) if is_few else [float(logs.mean())] * 3
        if (n := len(logs)) > 1:
            half = scipy.special.stdtrit(n - 1, 0.975) * logs.std(ddof=1) / math.sqrt(n)
            low, high = min(low, value - half), max(high, value + half)
        value, low, high = (math.exp(min(end, 700)) for end in (value, low, high))
        return cls(value, low, high, sample_count=n)

    @classmethod
    def rate(cls, successes: ArrayLike) -> "Estimate":
        """Estimate a proportion with Wilson's 95% interval, which has width even at 0 and 1."""
        values = np.asarray(successes, dtype=float)
        if not len(values) or np.isnan(values).any():
            return cls(math.nan, kind="rate", sample_count=len(values))
        n, p, z = len(values), float(np.mean(values > 0)), 1.96
        middle, half = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
        low, high = ((middle + sign * half) / (1 + z * z / n) for sign in (-1, 1))
        low, high = max(0.0, round(low, 12)), min(1.0, round(high, 12))
        return cls(p, low, high, kind="rate", sample_count=n)

    @classmethod
    def slope(cls, x: ArrayLike, samples: ArrayLike) -> "Estimate":
        """Estimate the slope of log(mean) against log(x).

        `samples` has a row for each seed, which is resampled whole, and a column for each x.
        """
        logs, values = np.log(np.asarray(x, dtype=float)), np.asarray(samples, dtype=float)
        if len(logs) < 2 or not values.size:
            return cls(math.nan, sample_count=0)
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
            return cls(math.nan, kind="extreme", sample_count=0)
        low, high = float(values.min()), float(values.max())
        return cls(float(worst(values)), low, high, kind="extreme", sample_count=values.size)


@dataclass(frozen=True)
class Claim:
    """A statement that the measured value, with its whole interval, lies from `low` to `high`.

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
        """Compare the values that the measurement leaves possible with the accepted range.

        `not run` means that the sweep has no trials for the claim, as when overrides narrow it.
        A NaN from trials that did run fails any claim, since it shows that they went wrong.
        """
        if self.measured.sample_count == 0:
            return "not run"
        if math.isnan(self.measured.value):
            return "FAILS"
        if self.low == -math.inf and self.high == math.inf:
            return "reported"
        least, most = self._possible_values()
        if _is_at_most(self.low, least) and _is_at_most(most, self.high):
            return "holds"
        if _is_at_most(self.low, most) and _is_at_most(least, self.high):
            return "undecided"
        return "does not reproduce" if self.disputed else "FAILS"

    def _possible_values(self) -> tuple[float, float]:
        """Give the least and the greatest value that the verdict must allow for."""
        measured = self.measured
        value, low, high = measured
        # A rate of exactly 1 or 0 is a claim about every trial, which no interval could confirm.
        is_all_or_none = measured.kind == "rate" and (self.low >= 1 or self.high <= 0)
        # An infinite value stands for a failed trial. The resamples that miss it do not excuse it.
        if measured.kind == "extreme" or is_all_or_none or math.isinf(value):
            return value, value
        was_resampled = measured.sample_count is not None and measured.sample_count > 1
        if was_resampled and (math.isnan(low) or math.isnan(high)):
            # Some resamples had no value, so nothing shows that the value would hold again.
            is_accepted = _is_at_most(self.low, value) and _is_at_most(value, self.high)
            return (-math.inf, math.inf) if is_accepted else (value, value)
        return float(np.nanmin([value, low])), float(np.nanmax([value, high]))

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


def _is_at_most(first: float, second: float) -> bool:
    return first <= second or math.isclose(first, second, rel_tol=_ROUNDING)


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
