"""Ramdas and Singh, "Optimal rates for stochastic convex optimization under Tsybakov noise
condition" (2013).

Each slope is shown beside the theory's. The accepted range is round an independent implementation's
slope: 0.10 either way for function error, and 0.06 for point error. A simulation cannot establish
the lower bounds.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_problems.arrays import Array
from msbench_studies._reference import TOLERANCE
from msbench_studies._select import Frame, by_seed, column, paired, values, where

_KAPPAS = (1.5, 2, 3)
_TOLERANCE = {"excess": 0.10, "distance": 0.06}
_WORDS = {"excess": "function error", "distance": "point error"}
_DOUBLED, _PUBLISHED = {"solver.epochs": "doubled"}, {"solver.epochs": "published"}
_ADAPTIVE, _ROBUST = {"solver": "adaptive_gd"}, {"solver": "robust_search"}
#: A name, the trials, whether T/log T replaces T, and the expected slopes by metric and kappa.
_METHODS: list[tuple[str, dict[str, Any], bool, dict[str, tuple[float, ...]]]] = [
    ("Epoch-GD", {"solver": "epoch_gd"}, False,
     {"excess": (-1.52, -1.01, -0.74), "distance": (-1.01, -0.50, -0.24)}),
    ("adaptive, published epochs", _ADAPTIVE | _PUBLISHED, True,
     {"excess": (-1.05, -0.98, -0.81), "distance": (-0.70, -0.50, -0.27)}),
    ("adaptive, doubled epochs", _ADAPTIVE | _DOUBLED, True,
     {"excess": (-1.51, -1.06, -0.73), "distance": (-1.01, -0.53, -0.24)}),
    ("SGD, step 1/t", {"solver": "projected_sgd"}, False,
     {"excess": (-1.01, -1.04, -0.46), "distance": (-0.69, -0.52, -0.14)}),
    ("passive", {"solver": "passive"}, False, {"distance": (-0.48, -0.35, -0.19)}),
    ("Burnashev-Zigangirov", {"solver": "burnashev_zigangirov"}, True,
     {"distance": (-0.99, -0.47, -0.25)}),
    ("robust search, published epochs", _ROBUST | _PUBLISHED, True,
     {"distance": (-0.75, -0.50, -0.28)}),
    ("robust search, doubled epochs", _ROBUST | _DOUBLED, True,
     {"distance": (-1.01, -0.50, -0.24)}),
]  # fmt: skip
#: The independent active over passive error at the largest T, at kappa 3, where it is nearest 1.
_ACTIVE_SHARE = 0.02 / 0.031


@study
def tsybakov(results: Results) -> Iterator[Claim | Plot]:
    """Stochastic optimization and active learning share their minimax rates."""
    trials = results.trials
    for name, conditions, corrected, expected in _METHODS:
        for metric, slopes in expected.items():
            series, lines = {}, {}
            for kappa, slope in zip(_KAPPAS, slopes, strict=True):
                table = _table(where(trials, conditions | {"problem.kappa": kappa}), metric)
                T = table.columns.to_numpy(float)
                measured = Estimate.slope(T / np.log(T) if corrected else T, table)
                axis = "T/log T" if corrected else "T"
                text = f"{name}, kappa {kappa}: {_WORDS[metric]} against {axis}"
                theory = _theory(kappa, metric, passive=name == "passive")
                means, x = table.mean(skipna=False).to_numpy(), T / np.log(T) if corrected else T
                series[f"kappa {kappa}"] = zip(T, means, strict=True)
                lines[f"kappa {kappa}"] = zip(T, means[:1] * (x / x[:1]) ** theory, strict=True)
                tolerance, published = _TOLERANCE[metric], f"{theory:.3g}"
                if "published" in name and kappa == 1.5:
                    yield Claim.near(
                        text, measured, theory, tolerance, published=published, disputed=True
                    )
                    text, published = f"{text}, which falls short", ""
                yield Claim.near(
                    text, measured, slope, tolerance, published="" if "SGD" in name else published
                )
            title = f"{name}: {_WORDS[metric]}. Dashed: the theory's rate"
            yield Plot(title, "queries T", f"mean {_WORDS[metric]}", series, lines, True, True)
    yield from _active_against_passive(where(trials, {"problem": "threshold"}))
    yield from _reduction(where(trials, {"solver": "sign_descent"}))


def _theory(kappa: float, metric: str, passive: bool) -> float:
    return -(kappa if metric == "excess" else 1) / (2 * kappa - (1 if passive else 2))


def _table(trials: Frame, metric: str) -> Frame:
    """A row for each seed and a column for each budget. A failed trial is NaN."""
    columns = {"value": values(trials, metric), "T": column(trials, "problem.budget")}
    return trials.assign(**columns).pivot(index="seed", columns="T", values="value")


def _active_against_passive(trials: Frame) -> Iterator[Claim]:
    """At kappa 3 the slopes are too close to tell apart, so compare the last errors."""
    budgets = column(trials, "problem.budget")
    last = trials[budgets == budgets.max(initial=0)]
    for kappa in _KAPPAS:
        active, passive = (
            by_seed(where(last, {"solver": name, "problem.kappa": kappa}), "distance")
            for name in ("burnashev_zigangirov", "passive")
        )
        share = _ratio_of_means(*paired(active, passive))
        text = f"kappa {kappa}: active over passive point error at the largest T"
        yield Claim(text, share, high=(1 + TOLERANCE) * _ACTIVE_SHARE, published="below 1")


def _ratio_of_means(numerators: Array, denominators: Array) -> Estimate:
    """Resample whole seeds, so that the interval has the uncertainty of both means."""

    def ratio(seeds: Array, axis: int = 0) -> Array:
        rows = seeds.astype(int)
        return numerators[rows].mean(axis=axis) / denominators[rows].mean(axis=axis)

    return Estimate.of(np.arange(len(numerators)), ratio)


def _reduction(trials: Frame) -> Iterator[Claim]:
    for metric, slope in (("excess", -1.03), ("distance", -0.53)):
        table = _table(trials, metric)
        T = table.columns.to_numpy(float)
        N = T // np.floor(column(trials, "problem.dimension")[:1] * np.log(T) ** 2)
        text = f"sign descent: {_WORDS[metric]} against N/log N, for N labels a round"
        published = f"{_theory(2, metric, passive=False):.3g}"
        yield Claim.near(
            text,
            Estimate.slope(N / np.log(N), table),
            slope,
            _TOLERANCE[metric],
            published=published,
        )
