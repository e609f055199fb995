"""Four results round multi-stage relaxation: Zhang (2011) on FoBa, Xiao and Zhang (2012) on the
homotopy, Huang, Zhang and Metaxas (2011) on groups, and Dai, Rigollet and Zhang (2012) on
averaging.

The papers' statements are qualitative. The accepted figures come from an independent
implementation on the same designs, with 0.15 allowed on rates and regrets, and 25% on the rest.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from msbench import Claim, Estimate, Plot, Results, study
from msbench_studies._select import Frame, at_step, paired, values, where

_RATES = {"omp": {10: 1.0, 20: 0.78, 30: 0.14}, "foba": {10: 1.0, 20: 0.98, 30: 0.80}}
_REGRETS = {1: 0.50, 2: 0.46, 5: 0.40, 40: 0.36}


@study
def sparse_recovery(results: Results) -> Iterator[Claim | Plot]:
    """Backward steps, homotopy, groups and averaging each beat their plain rival."""
    trials, traces = results.trials, results.traces
    yield from _greedy(where(trials, {"data.design": "normalized"}))
    yield from _homotopy(where(traces, {"data.design": "uniform"}))
    yield from _groups(where(trials, {"data.group_size": 8}))
    yield from _aggregation(where(traces, {"solver": "greedy_q"}))


def _greedy(trials: Frame) -> Iterator[Claim | Plot]:
    for solver, rates in _RATES.items():
        for s, rate in rates.items():
            own = where(trials, {"solver": solver, "data.nonzeros": s})
            measured = Estimate.rate(values(own, "support_recovered", 0))
            limits = max(0, rate - 0.15), min(1, rate + 0.15)
            yield Claim(f"{solver}: exact support with {s} nonzeros", measured, *limits)
    found = trials.assign(
        exact=values(trials, "support_recovered", 0), s=values(trials, "data.nonzeros")
    )
    series = {name: own.groupby("s").exact.mean().items() for name, own in found.groupby("solver")}
    yield Plot("Backward steps keep the support exact", "nonzeros", "rate of exact support", series)
    hard = [where(trials, {"solver": name, "data.nonzeros": 30}) for name in ("foba", "omp")]
    lead = Estimate.of(np.subtract(*paired(hard[0], hard[1], "support_recovered")))
    yield Claim("foba's lead over omp with 30 nonzeros", lead, low=0.3, published="above 0")


def _homotopy(traces: Frame) -> Iterator[Claim | Plot]:
    first = traces[traces.seed == traces.seed.min()]
    paths = {
        name: zip(own.steps, own.nonzeros, strict=True) for name, own in first.groupby("solver")
    }
    yield Plot(
        "The homotopy's iterates stay sparse (first seed)", "step", "nonzeros", paths, log_x=True
    )
    expected = {"homotopy": ((75, 82), 100), "proximal_gradient": ((399, 485), 990)}
    for solver, ((fewest, most), support) in expected.items():
        runs = where(traces, {"solver": solver}).groupby("trial")
        steps = runs.steps.max().where(runs.status.first() == "solved", np.inf)
        text = f"{solver}: median steps to the target"
        yield Claim(text, Estimate.of(steps, np.median), 0.75 * fewest, 1.25 * most)
        peak = Estimate.of(runs.nonzeros.max() if len(runs) else [], np.median)
        published = "stays sparse" if solver == "homotopy" else "turns dense"
        text = f"{solver}: median peak support"
        yield Claim.near(text, peak, support, support / 4, published=published)


def _groups(trials: Frame) -> Iterator[Claim | Plot]:
    methods = {
        "lasso": ({"problem": "lasso"}, 0.80, "worst"),
        "group lasso": ({"problem": "group_lasso"}, 0.04, "better"),
        "structured greedy": ({"solver": "structured_greedy"}, 0.012, "best"),
    }
    for name, (conditions, error, published) in methods.items():
        own = where(trials, conditions)
        relative = values(own, "distance") / np.sqrt(values(own, "data.nonzeros"))
        text, measured = f"{name}: median relative error", Estimate.of(relative, np.median)
        yield Claim.near(text, measured, error, error / 4, published=published)


def _aggregation(traces: Frame) -> Iterator[Claim | Plot]:
    regrets = traces.assign(regret=values(traces, "regret")).groupby("steps").regret
    series = {"mean": regrets.mean().items(), "95th percentile": regrets.quantile(0.95).items()}
    yield Plot("Q-aggregation. Step 1 picks the best model", "step", "regret", series, log_x=True)
    for step, regret in _REGRETS.items():
        measured = Estimate.of(values(at_step(traces, step), "regret"))
        yield Claim.near(f"Q-aggregation: mean regret at step {step}", measured, regret, 0.15)
    for step, tail in ((1, 1.84), (40, 1.10)):
        measured = Estimate.of(
            values(at_step(traces, step), "regret"), partial(np.quantile, q=0.95)
        )
        text = f"Q-aggregation: 95th percentile of regret at step {step}"
        yield Claim.near(text, measured, tail, tail / 4)
    gain = Estimate.of(np.subtract(*paired(at_step(traces, 1), at_step(traces, 40), "regret")))
    yield Claim("regret saved over picking the best model", gain, low=0, published="above 0")
