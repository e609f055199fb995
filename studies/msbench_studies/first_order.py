"""The experiments and rates of assignment 2 of UBC's course CPSC 540.

The published figures belong to the course's own data, which the generators only mimic. The accepted
ranges come from an independent implementation on the generators' designs. They are widened by 0.04
for test errors, 2% for the optimum, and 25% for counts and excesses.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_problems.arrays import Array
from msbench_studies._reference import TOLERANCE, median_claim
from msbench_studies._select import (
    Frame,
    at_step,
    by_seed,
    checkpoints,
    column,
    combined,
    differences,
    paired,
    values,
    where,
)

#: For each penalty: test error, nonzeros and features used.
_SOFTMAX = {
    "none": ((0.26, 0.30), (500, 500), (100, 100)),
    "l2": ((0.26, 0.29), (500, 500), (100, 100)),
    "l1": ((0.12, 0.15), (39, 55), (18, 30)),
    "group_l1": ((0.07, 0.10), (110, 190), (22, 38)),
}
_PASSES = {"L_f": (1100, 1250), "L_c": (100, 120), "exact": (27, 29)}
_EXCESSES: dict[str, tuple[dict[str, Any], tuple[float, float]]] = {
    "SGD, step 1e-3": ({"solver.schedule": "constant", "solver.average": "none"}, (140, 205)),
    "SGD, step 1e-3, second half averaged": ({"solver.average": "tail"}, (6, 9)),
    "SGD, step 0.1/√t": ({"solver.schedule": "sqrt"}, (21, 25)),
    "AdaGrad": ({"solver": "adagrad"}, (17, 23)),
    "SAG": ({"solver": "sag"}, (56, 110)),
}


@study
def first_order(results: Results) -> Iterator[Claim | Plot]:
    """Penalties for softmax, step sizes for coordinate descent, and stochastic methods."""
    trials, traces = results.trials, checkpoints(results)
    yield from _softmax(where(trials, {"problem": "softmax"}))
    yield from _coordinates(where(traces, {"solver": "cd"}))
    yield from _stochastic(where(traces, {"problem": "logistic"}))
    yield from _rates(trials)


def _softmax(trials: Frame) -> Iterator[Claim]:
    for penalty, ((low, high), nonzeros, features) in _SOFTMAX.items():
        penalty_trials = where(trials, {"problem.penalty": penalty})
        error = Estimate.of(values(penalty_trials, "test_error"))
        published = "0.298" if penalty == "none" else ""
        yield Claim(f"softmax, {penalty}: test error", error, low - 0.04, high + 0.04, published)
        yield _count(f"softmax, {penalty}: nonzeros", values(penalty_trials, "nonzeros"), nonzeros)
        yield _count(
            f"softmax, {penalty}: features used", values(penalty_trials, "features"), features
        )
    # The accepted test errors of these two overlap, so they are also compared seed by seed.
    l1, group = (where(trials, {"problem.penalty": penalty}) for penalty in ("l1", "group_l1"))
    saved = Estimate.of(differences(l1, group, "test_error"))
    (best_of_l1, _), (_, worst_of_group) = _SOFTMAX["l1"][0], _SOFTMAX["group_l1"][0]
    text = "softmax: test error that group_l1 saves over l1"
    yield Claim(text, saved, low=best_of_l1 - worst_of_group)


def _count(text: str, counts: Array, expected: tuple[int, int]) -> Claim:
    """Claim a count: in every trial if the fit is dense, and at the median if it is sparse."""
    least, most = expected
    if least == most:
        return Claim(text, Estimate.extreme(counts, np.min), least, most)
    return median_claim(text, counts, expected)


def _coordinates(traces: Frame) -> Iterator[Claim]:
    for constant, expected in _PASSES.items():
        constant_traces = where(traces, {"solver.constant": constant})
        first = values(constant_traces, "null_objective") - values(constant_traces, "lower_bound")
        is_close = values(constant_traces, "excess") <= 1e-8 * first
        passes = combined(
            constant_traces.trial, np.where(is_close, constant_traces.steps, np.inf), np.min
        )
        text = f"coordinate descent, step {constant}: passes to 1e-8 of the first excess"
        published = "often over 200" if constant == "L_f" else ""
        # A trial that never came close has no count, and the median must not hide it.
        yield median_claim(text, passes.replace(np.inf, np.nan), expected, published)


def _stochastic(traces: Frame) -> Iterator[Claim | Plot]:
    even, uneven = (where(traces, {"data.row_spread": spread}) for spread in (0, 0.5))
    methods = {name: conditions for name, (conditions, _) in _EXCESSES.items()}
    methods["SGD, step n/(lam t)"] = {"solver.schedule": "strongly_convex"}
    series = {}
    for name, conditions in methods.items():
        method_traces = where(even, conditions)
        series[name] = combined(
            method_traces.steps, values(method_traces, "excess"), np.median
        ).items()
    yield Plot(
        "Stochastic methods on the logistic loss", "passes", "median excess", series, log_y=True
    )
    after_ten_passes = at_step(even, 10)
    optimum = Estimate.of(by_seed(after_ten_passes, "lower_bound", np.max))
    yield Claim("logistic: optimum", optimum, 0.98 * 26990, 1.02 * 27140, "27068")
    theory = where(after_ten_passes, {"solver.schedule": "strongly_convex"})
    growth = values(theory, "objective") / (column(theory, "data.n") * math.log(2))
    text = "SGD, step n/(lam t): f after 10 passes over f(0)"
    yield median_claim(text, growth, (1.85, 2.16), "1.9 to 2.2")
    for name, (conditions, excess) in _EXCESSES.items():
        yield median_claim(
            f"{name}: excess after 10 passes",
            values(where(after_ten_passes, conditions), "excess"),
            excess,
        )
    late = values(where(at_step(even, 30), {"solver": "sag"}), "excess")
    yield median_claim("SAG: excess after 30 passes", late, (0.015, 0.03))

    after_ten_passes = at_step(uneven, 10)
    sag = where(after_ten_passes, {"solver": "sag"})
    best_other = by_seed(after_ten_passes[after_ten_passes.solver != "sag"], "excess", np.min)
    share = Estimate.extreme(np.divide(*paired(by_seed(sag, "excess"), best_other)))
    # A tie is no lead, and nor is a difference within the tolerance on excesses.
    yield Claim("uneven rows: SAG's excess over the best other's", share, high=1 - TOLERANCE)
    yield Claim("uneven rows: SAG's excess", Estimate.of(values(sag, "excess"), np.median), high=1)


def _rates(trials: Frame) -> Iterator[Claim]:
    doubling = values(where(trials, {"solver.rule": "doubling"}), "linear_bound_used")
    text = "backtracking: excess over (1 − mu/2L)^k of the first"
    yield Claim(text, Estimate.extreme(doubling), high=1, published="≤ 1")
    sign = where(trials, {"solver.norm": "infinity"})
    text = "sign gradient: least ‖g‖² over 2 L∞ (f(0) − f*)/k"
    yield Claim(text, Estimate.extreme(values(sign, "sign_bound_used")), high=1, published="≤ 1")
    # That rate is loose enough for far shorter steps. The decrease that it follows from is not.
    decrease = Estimate.extreme(values(sign, "sign_decrease"), np.min)
    text = "sign gradient: a step's decrease over ‖g‖₁²/(2 L∞)"
    yield Claim(text, decrease, low=1, published="≥ 1")
    unsafe = where(trials, {"solver.norm": "euclidean"}).status == "diverged"
    yield Claim("sign gradient with the Euclidean L diverges", Estimate.rate(unsafe), low=1)
