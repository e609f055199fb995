"""Wang and Lin, "Iteration complexity of feasible descent methods for convex optimization" (2014).

The theory gives inequalities, so those are what is checked. The measured kappa bounds the true one
from below, which makes the rate's bound tighter than the theorem's, not looser.

The inequalities leave room for a method that is a million times slower, and a short stretch of a
sublinear curve is straight too. So the constants and the sweeps are also held to those of an
independent implementation on the same design.
"""

from collections.abc import Iterator

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_problems.arrays import Array
from msbench_studies._reference import TOLERANCE, median_claim
from msbench_studies._select import Frame, column, values, where

_CASES: dict[str, dict] = {
    "SVC dual": {"problem": "svm", "solver": "dual_cd", "data.copies": 1},
    "SVC dual, duplicates": {"problem": "svm", "solver": "dual_cd", "data.copies": 2},
    "SVR dual": {"problem": "svr", "data.copies": 1},
    "SVR dual, duplicates": {"problem": "svr", "data.copies": 2},
    "primal": {"solver": "inexact_cd"},
    "Gauss-Seidel": {"solver": "gauss_seidel"},
}
#: The independent implementation's ranges, by case and column. It ran no duplicates.
_EXPECTED: dict[str, dict[str, tuple[float, float]]] = {
    "SVC dual": {"beta": (1.6, 2.5), "gamma": (0.5, 0.5), "sweeps": (50, 233)},
    "SVR dual": {"beta": (2.0, 2.3), "gamma": (0.5, 0.5), "sweeps": (297, 5944)},
    "primal": {"beta": (33, 40), "gamma": (4.4, 5.7), "kappa": (0.76, 0.89), "sweeps": (79, 112)},
}
#: The slowest linear rate that it fitted to any trial of the SVC dual.
_SLOWEST_RATE = 0.99
#: The rate that it fitted to Gauss-Seidel.
_GAUSS_SEIDEL_RATE = 0.36
#: Decreases are measured to about six digits on the shortest moves that count.
_ROUNDING = 1e-6


@study
def feasible_descent(results: Results) -> Iterator[Claim | Plot]:
    """Coordinate methods converge linearly without strong convexity, far inside the bound."""
    series = {}
    for name, conditions in _CASES.items():
        case_trials = where(results.trials, conditions)
        yield from _inequalities(name, case_trials)
        yield from _convergence(name, case_trials)
        series[name] = sorted(
            zip(
                1 - values(case_trials, "rate_bound"),
                1 - values(case_trials, "worst_ratio"),
                strict=True,
            )
        )
    title = "Progress a sweep: the worst observed against the promised, with measured constants"
    yield Plot(
        title, "promised: gamma / (phi + gamma)", "worst observed", series, log_x=True, log_y=True
    )


def _inequalities(name: str, trials: Frame) -> Iterator[Claim]:
    """Claim each inequality of the theory, as a ratio to its bound.

    Gamma and progress are numerators, so if the objective rises they are negative and fail.
    """

    def at_most_one(text: str, ratios: Array, published: str = "≤ 1") -> Claim:
        worst = Estimate.extreme(ratios, np.max)
        return Claim(f"{name}: {text}", worst, high=1 + _ROUNDING, published=published)

    def at_least_one(text: str, ratios: Array) -> Claim:
        worst = Estimate.extreme(ratios, np.min)
        return Claim(f"{name}: {text}", worst, low=1 - _ROUNDING, published="≥ 1")

    descends = Estimate.rate(values(trials, "feasible_descent"))
    yield Claim(f"{name}: stays feasible and descends", descends, low=1, published="always")

    rho, kappa, beta, gamma = (values(trials, key) for key in ("rho", "kappa", "beta", "gamma"))
    beta_bound = 1 + rho * np.sqrt(values(trials, "variables"))
    if name == "primal":
        gamma_bound = column(trials, "solver.decrease")
        beta_bound += values(trials, "largest_diagonal") + 2 * gamma_bound
        yield at_most_one("kappa", kappa)
    else:
        gamma_bound = values(trials, "cyclic_gamma")
        yield at_most_one("beta over its sharp bound", beta / values(trials, "cyclic_beta"), "")
    yield at_most_one("beta over its bound", beta / beta_bound)
    yield at_least_one("gamma over its bound", gamma / gamma_bound)

    phi = (rho + 1 + beta_bound) * (1 + kappa * (1 + beta_bound))
    progress, text = 1 - values(trials, "worst_ratio"), "worst progress over the promised"
    yield at_least_one(text, progress * (phi + gamma_bound) / gamma_bound)
    promised = 1 - values(trials, "rate_bound")
    yield at_least_one(f"{text}, measured constants", progress / promised)


def _convergence(name: str, trials: Frame) -> Iterator[Claim]:
    yield Claim(f"{name}: reaches the target", Estimate.rate(trials.status == "solved"), low=1)
    rate = Estimate.of(values(trials, "rate"), np.median)
    slowest = (1 + TOLERANCE) * _GAUSS_SEIDEL_RATE if name == "Gauss-Seidel" else _SLOWEST_RATE
    yield Claim(f"{name}: median fitted rate", rate, high=slowest, published="below 1")
    if "SVR" not in name:  # Its long plateaus bend the line.
        straightness = Estimate.of(values(trials, "rate_r2"), np.median)
        yield Claim(
            f"{name}: median R² of the linear fit", straightness, low=0.96, published="linear"
        )
    for key, expected in _EXPECTED.get(name, {}).items():
        yield median_claim(f"{name}: median {key}", values(trials, key), expected)
