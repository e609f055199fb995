"""Wang and Lin, "Iteration complexity of feasible descent methods for convex optimization" (2014).

The theory gives inequalities, so those are what is checked. The measured kappa bounds the true one
from below, which makes the rate's bound tighter than the theorem's, not looser.
"""

from collections.abc import Iterator

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_studies._select import Frame, values, where

_CASES: dict[str, dict] = {
    "SVC dual": {"problem": "svm", "solver": "dual_cd", "data.copies": 1},
    "SVC dual, duplicates": {"problem": "svm", "solver": "dual_cd", "data.copies": 2},
    "SVR dual": {"problem": "svr", "data.copies": 1},
    "SVR dual, duplicates": {"problem": "svr", "data.copies": 2},
    "primal": {"solver": "inexact_cd"},
    "Gauss-Seidel": {"solver": "gauss_seidel"},
}


@study
def feasible_descent(results: Results) -> Iterator[Claim | Plot]:
    """Coordinate methods converge linearly without strong convexity, far inside the bound."""
    series = {}
    for name, conditions in _CASES.items():
        own = where(results.trials, conditions)
        yield from _claims(name, own)
        series[name] = sorted(
            zip(1 - values(own, "rate_bound"), 1 - values(own, "worst_ratio"), strict=True)
        )
    title = "Progress a sweep: the worst observed against the promised, with measured constants"
    yield Plot(
        title, "promised: gamma / (phi + gamma)", "worst observed", series, log_x=True, log_y=True
    )


def _claims(name: str, trials: Frame) -> Iterator[Claim]:
    def column(key: str) -> np.ndarray:
        return values(trials, key, np.nan)

    def at_most(text: str, ratios: np.ndarray, published: str) -> Claim:
        worst = Estimate.extreme(np.nan_to_num(ratios, nan=np.inf))
        # Decreases are measured to about six digits on the shortest moves that count.
        return Claim(f"{name}: {text}", worst, high=1 + 1e-6, published=published)

    rho, kappa, ratio = column("rho"), column("kappa"), column("worst_ratio")
    beta, gamma = 1 + rho * np.sqrt(column("variables")), column("cyclic_gamma")
    if name == "primal":
        gamma = column("solver.decrease")
        beta += column("largest_diagonal") + 2 * gamma
        yield at_most("kappa", kappa, "≤ 1")
    else:
        yield at_most("beta over its sharp bound", column("beta") / column("cyclic_beta"), "")
    yield at_most("beta over its bound", column("beta") / beta, "≤ 1")
    yield at_most("gamma's bound over gamma", gamma / column("gamma"), "≤ 1")

    phi = (rho + 1 + beta) * (1 + kappa * (1 + beta))
    text = "promised over worst progress"
    yield at_most(text, gamma / (phi + gamma) / (1 - ratio), "≤ 1")
    yield at_most(f"{text}, measured constants", (1 - column("rate_bound")) / (1 - ratio), "≤ 1")
    yield at_most("fitted rate", column("rate"), "below 1")
    if "SVR" not in name:  # Its long plateaus bend the line.
        straightness = Estimate.of(values(trials, "rate_r2", 0), np.median)
        yield Claim(
            f"{name}: median R² of the linear fit", straightness, low=0.96, published="linear"
        )
