"""Zhang, "Analysis of multi-stage convex relaxation for sparse regularization" (2010), and
"Multi-stage convex relaxation for feature selection" (2013).

The papers' statements are qualitative. The accepted figures come from an independent
implementation on the same design.
"""

from collections.abc import Iterator

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_studies._reference import RATE_TOLERANCE, TOLERANCE, median_claim, rate_claim
from msbench_studies._select import Frame, at_step, by_seed, checkpoints, combined, values, where

_STAGES = (1, 2, 3, 4, 8)
#: For each penalty: its parameters, its rate of exact support by stage, and its last median error.
_PENALTIES: dict[str, tuple[dict, tuple[float, ...], float]] = {
    "capped L1": ({"penalty": "capped_l1", "gamma": 2}, (0, 0.20, 0.77, 0.89, 0.90), 1.22),
    "capped L1, half cap": (
        {"penalty": "capped_l1", "gamma": 1},
        (0, 0.04, 0.35, 0.63, 0.85),
        0.73,
    ),
    "MCP": ({"penalty": "mcp"}, (0, 0.21, 0.83, 0.94, 0.99), 0.72),
    "SCAD": ({"penalty": "scad"}, (0, 0.33, 0.85, 0.91, 0.97), 1.09),
    "log": ({"penalty": "log"}, (0, 0.07, 0.58, 0.85, 0.99), 0.92),
    "smoothed Lp": ({"penalty": "smoothed_lp"}, (0, 0.03, 0.37, 0.55, 0.83), 1.72),
    "Lp": ({"penalty": "lp"}, (0, 0.06, 0.23, 0.23, 0.22), 2.67),
}
_CAPPED_ERRORS = {1: 8.03, 2: 2.23, 3: 1.32, 4: 1.24}
#: How many instances those figures were measured on.
_INSTANCES = 100
#: By the number of nonzeros: the mean first exact stage, among the trials that have one.
_FIRST_EXACT_STAGES = {4: 2.1, 8: 2.3, 16: 2.5, 32: 2.9, 64: 2.8, 128: 3.0}
#: The least share of trials that ended exact, at any of those numbers of nonzeros.
_LEAST_EXACT_RATE = 0.85


@study
def multistage(results: Results) -> Iterator[Claim | Plot]:
    """A few convex stages recover the support that the lasso cannot."""
    traces = where(checkpoints(results), {"solver": "multistage"})
    by_stage = {}
    for name, (parameters, rates, error) in _PENALTIES.items():
        chosen = {f"problem.{key}": value for key, value in parameters.items()}
        penalty_traces = where(traces, {"problem": "nonconvex"} | chosen)
        by_stage[name] = [
            rows for stage in range(1, 9) if len(rows := at_step(penalty_traces, stage))
        ]
        for stage, rate in zip(_STAGES, rates, strict=True):
            exact = values(at_step(penalty_traces, stage), "support_recovered")
            yield rate_claim(f"{name}: exact support at stage {stage}", exact, rate, _INSTANCES)
        errors = (_CAPPED_ERRORS if name == "capped L1" else {}) | {8: error}
        for stage, expected in errors.items():
            distances = values(at_step(penalty_traces, stage), "distance")
            yield median_claim(f"{name}: median error at stage {stage}", distances, expected)
    for column, title, statistic in (
        ("support_recovered", "rate of exact support", np.mean),
        ("distance", "median error", np.median),
    ):
        series = {
            name: enumerate((float(statistic(values(rows, column))) for rows in stages), 1)
            for name, stages in by_stage.items()
        }
        yield Plot(
            f"The {title} by stage. Stage 1 is the lasso",
            "stage",
            title,
            series,
            log_y=column == "distance",
        )
    yield from _baselines(results.trials)
    yield from _stages_needed(where(traces, {"problem": "recovery"}))
    yield _descent(traces)


def _baselines(trials: Frame) -> Iterator[Claim]:
    lasso, text = where(trials, {"problem": "lasso"}), "lasso at its best lam"
    ever_exact = by_seed(lasso, "support_recovered", np.max)
    yield rate_claim(f"{text}: exact support", ever_exact, 0, _INSTANCES, "can fail")
    yield median_claim(f"{text}: median error", by_seed(lasso, "distance", np.min), 3.28)
    oracle = by_seed(where(trials, {"problem": "nonconvex"}), "oracle_distance")
    yield median_claim("least squares on the true support: median error", oracle, 0.64)


def _stages_needed(traces: Frame) -> Iterator[Claim | Plot]:
    """Claim that the stages needed for s nonzeros match the independent implementation's.

    A bound of 1 + log₂ s would be too weak a test with only eight stages. The counts are consistent
    with O(log s), though no simulation can prove that growth.
    """
    needed = []
    for s, expected in _FIRST_EXACT_STAGES.items():
        size_traces = where(traces, {"data.nonzeros": s})
        exact = Estimate.rate(values(at_step(size_traces, 8), "support_recovered"))
        lowest = _LEAST_EXACT_RATE - RATE_TOLERANCE
        yield Claim(f"s = {s}: exact support in the end", exact, low=lowest)
        first = _mean_first_exact_stage(size_traces)
        text = f"s = {s}: mean first exact stage"
        yield Claim.near(text, first, expected, TOLERANCE * expected, published="O(log s)")
        needed.append((s, first.value))
    bound = {"measured; dashed: 1 + log₂ s": [(s, 1 + np.log2(s)) for s, _ in needed]}
    yield Plot(
        "Stages needed",
        "nonzeros s",
        "mean first exact stage",
        dict.fromkeys(bound, needed),
        bound,
        log_x=True,
    )


def _mean_first_exact_stage(traces: Frame) -> Estimate:
    """Average over the trials that were ever exact. A separate claim covers how many were."""
    stages = np.where(values(traces, "support_recovered") == 0, np.inf, values(traces, "steps"))
    first = combined(traces.trial, stages, np.min)
    if len(first) and np.isinf(first).all():
        return Estimate(np.inf)
    return Estimate.of(first[~np.isinf(first)])


def _descent(traces: Frame) -> Claim:
    objective = values(traces, "objective")
    previous = traces.assign(objective=objective).groupby("trial").objective.shift().to_numpy()
    # A first stage has nothing to rise from, but one without an objective still counts.
    counts = traces.trial.duplicated().to_numpy() | np.isnan(objective)
    worst = Estimate.extreme((objective / previous - 1)[counts])
    text = "largest relative rise of the objective"
    return Claim(text, worst, high=1e-12, published="never rises")
