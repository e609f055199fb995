"""Four results round multi-stage relaxation: Zhang (2011) on FoBa, Xiao and Zhang (2012) on the
homotopy, Huang, Zhang and Metaxas (2011) on groups, and Dai, Rigollet and Zhang (2012) on
averaging.

The papers' statements are qualitative. The accepted figures come from an independent
implementation on the same designs. Where the usual tolerance would cover the effect that is
claimed, it is cut to half of that effect, or the rivals are compared seed by seed.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_studies._reference import RATE_TOLERANCE, TOLERANCE, median_claim, rate_claim
from msbench_studies._select import (
    Frame,
    at_step,
    checkpoints,
    column,
    combined,
    differences,
    if_solved,
    values,
    where,
)

_RATES = {"omp": {10: 1.0, 20: 0.78, 30: 0.14}, "foba": {10: 1.0, 20: 0.98, 30: 0.80}}
#: How many instances those rates were measured on.
_INSTANCES = 50
#: Q-aggregation's mean regret, by step.
_REGRETS = {1: 0.50, 2: 0.46, 5: 0.40, 40: 0.36}


@study
def sparse_recovery(results: Results) -> Iterator[Claim | Plot]:
    """Backward steps, homotopy, groups and averaging each beat their plain rival."""
    trials, traces = results.trials, checkpoints(results)
    yield from _greedy(where(trials, {"data.design": "normalized"}))
    yield from _homotopy(where(traces, {"data.design": "uniform"}))
    yield from _groups(where(trials, {"data.group_size": 8}))
    yield from _aggregation(where(traces, {"solver": "greedy_q"}))


def _greedy(trials: Frame) -> Iterator[Claim | Plot]:
    for solver, rates in _RATES.items():
        for s, rate in rates.items():
            selected = where(trials, {"solver": solver, "data.nonzeros": s})
            text = f"{solver}: exact support with {s} nonzeros"
            yield rate_claim(text, values(selected, "support_recovered"), rate, _INSTANCES)
    series = {
        name: combined(
            selected["data.nonzeros"], values(selected, "support_recovered"), np.mean
        ).items()
        for name, selected in trials.groupby("solver")
    }
    yield Plot("Backward steps keep the support exact", "nonzeros", "rate of exact support", series)
    for s in (20, 30):
        foba, omp = (
            where(trials, {"solver": name, "data.nonzeros": s}) for name in ("foba", "omp")
        )
        lead = Estimate.of(differences(foba, omp, "support_recovered"))
        expected = _RATES["foba"][s] - _RATES["omp"][s]
        text = f"foba's lead over omp with {s} nonzeros"
        yield Claim.near(text, lead, expected, RATE_TOLERANCE, published="above 0")


def _homotopy(traces: Frame) -> Iterator[Claim | Plot]:
    first = traces[traces.seed == traces.seed.min()]
    paths = {
        name: zip(solver_traces.steps, values(solver_traces, "nonzeros"), strict=True)
        for name, solver_traces in first.groupby("solver")
    }
    yield Plot(
        "The homotopy's iterates stay sparse (first seed)", "step", "nonzeros", paths, log_x=True
    )
    expected = {"homotopy": ((75, 82), 100), "proximal_gradient": ((399, 485), 990)}
    for solver, (expected_steps, support) in expected.items():
        solver_traces = where(traces, {"solver": solver})
        steps = combined(solver_traces.trial, if_solved(solver_traces, "steps"), np.max)
        yield median_claim(f"{solver}: median steps to the target", steps, expected_steps)
        peaks = combined(solver_traces.trial, values(solver_traces, "nonzeros"), np.max)
        published = "stays sparse" if solver == "homotopy" else "turns dense"
        yield median_claim(f"{solver}: median peak support", peaks, support, published)


def _groups(trials: Frame) -> Iterator[Claim | Plot]:
    methods = {
        "lasso": ({"problem": "lasso"}, 0.80, "worst"),
        "group lasso": ({"problem": "group_lasso"}, 0.04, "better"),
        "structured greedy": ({"solver": "structured_greedy"}, 0.012, "best"),
    }
    for name, (conditions, error, published) in methods.items():
        selected = where(trials, conditions)
        relative = values(selected, "distance") / np.sqrt(column(selected, "data.nonzeros"))
        text, measured = f"{name}: median relative error", Estimate.of(relative, np.median)
        # An answer of all zeros has a relative error of 1, which must not be accepted.
        tolerance = min(TOLERANCE * error, (1 - error) / 2)
        yield Claim.near(text, measured, error, tolerance, published=published)


def _aggregation(traces: Frame) -> Iterator[Claim | Plot]:
    percentile = partial(np.quantile, q=0.95)
    # A trial that ends early keeps its last regret. Leaving it out would raise the later means.
    regrets = {step: values(at_step(traces, step), "regret") for step in range(1, 41)}
    series = {
        name: [
            (step, float(statistic(samples))) for step, samples in regrets.items() if len(samples)
        ]
        for name, statistic in (("mean", np.mean), ("95th percentile", percentile))
    }
    yield Plot("Q-aggregation. Step 1 picks the best model", "step", "regret", series, log_x=True)
    tolerance = (_REGRETS[1] - _REGRETS[40]) / 2
    for step, regret in _REGRETS.items():
        text = f"Q-aggregation: mean regret at step {step}"
        yield Claim.near(text, Estimate.of(regrets[step]), regret, tolerance)
    for step, tail in ((1, 1.84), (40, 1.10)):
        text = f"Q-aggregation: 95th percentile of regret at step {step}"
        yield Claim.near(text, Estimate.of(regrets[step], percentile), tail, TOLERANCE * tail)
    for step in (2, 5, 40):
        saved = Estimate.of(differences(at_step(traces, 1), at_step(traces, step), "regret"))
        text = f"regret saved by step {step} over picking the best model"
        yield Claim(text, saved, low=(_REGRETS[1] - _REGRETS[step]) / 2, published="above 0")
