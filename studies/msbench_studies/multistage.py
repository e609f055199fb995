"""Zhang, "Analysis of multi-stage convex relaxation for sparse regularization" (2010), and
"Multi-stage convex relaxation for feature selection" (2013).

The papers' statements are qualitative. The accepted figures come from an independent
implementation on the same design, with 0.15 allowed on rates and 25% on errors.
"""

import math
from collections.abc import Iterator

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_studies._select import Frame, at_step, values, where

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


@study
def multistage(results: Results) -> Iterator[Claim | Plot]:
    """A few convex stages recover the support that the lasso cannot."""
    traces = where(results.traces, {"solver": "multistage"})
    by_stage = {}
    for name, (parameters, rates, error) in _PENALTIES.items():
        chosen = {f"problem.{key}": value for key, value in parameters.items()}
        own = where(traces, {"problem": "nonconvex"} | chosen)
        by_stage[name] = [at_step(own, stage) for stage in range(1, 9)] if len(own) else []
        for stage, rate in zip(_STAGES, rates, strict=True):
            yield _rate(f"{name}: exact support at stage {stage}", at_step(own, stage), rate)
        for stage, expected in (_CAPPED_ERRORS if name == "capped L1" else {}).items():
            yield _error(f"{name}: median error at stage {stage}", at_step(own, stage), expected)
        yield _error(f"{name}: median error at stage 8", at_step(own, 8), error)
    for column, title, statistic in (
        ("support_recovered", "rate of exact support", np.mean),
        ("distance", "median error", np.median),
    ):
        series = {
            name: enumerate((float(statistic(values(rows, column, 0))) for rows in stages), 1)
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

    rises = traces.groupby("trial").objective.pct_change().dropna()
    worst = Estimate.extreme(rises)
    yield Claim(
        "largest relative rise of the objective", worst, high=1e-12, published="never rises"
    )


def _baselines(trials: Frame) -> Iterator[Claim]:
    lasso = where(trials, {"problem": "lasso"})
    best = lasso.assign(distance=values(lasso, "distance")).sort_values("distance")
    found = lasso.assign(exact=values(lasso, "support_recovered", 0)).groupby("seed").exact.max()
    text = "lasso at its best lam"
    yield Claim(f"{text}: exact support", Estimate.rate(found), 0, 0.15, "can fail")
    yield _error(f"{text}: median error", best.drop_duplicates("seed"), 3.28)
    oracle = where(trials, {"problem": "nonconvex"}).drop_duplicates("seed")
    yield _error("least squares on the true support: median error", oracle, 0.64, "oracle_distance")


def _stages_needed(traces: Frame) -> Iterator[Claim | Plot]:
    """Consistent with O(log s) stages, though no simulation can prove that growth."""
    needed = []
    for s in (4, 8, 16, 32, 64, 128):
        own = where(traces, {"data.nonzeros": s})
        first = where(own, {"support_recovered": 1}).groupby("trial").steps.min()
        yield _rate(f"s = {s}: exact support in the end", at_step(own, 8), 1.0, lowest=0.7)
        text = f"s = {s}: mean first exact stage"
        yield Claim(text, Estimate.of(first), 1, 1 + math.log2(s), "O(log s)")
        needed.append((s, first.mean()))
    bound = {"measured; dashed: 1 + log₂ s": [(s, 1 + math.log2(s)) for s, _ in needed]}
    yield Plot(
        "Stages needed",
        "nonzeros s",
        "mean first exact stage",
        dict.fromkeys(bound, needed),
        bound,
        log_x=True,
    )


def _rate(text: str, rows: Frame, expected: float, lowest: float | None = None) -> Claim:
    measured = Estimate.rate(values(rows, "support_recovered", 0))
    low = max(0.0, expected - 0.15) if lowest is None else lowest
    return Claim(text, measured, low, min(1.0, expected + 0.15))


def _error(text: str, rows: Frame, expected: float, column: str = "distance") -> Claim:
    return Claim.near(text, Estimate.of(values(rows, column), np.median), expected, expected / 4)
