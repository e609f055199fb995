"""How far ahead of the best peer our solver is, on each workload."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from msbench import Claim, Estimate, Results, study
from msbench_problems.arrays import Array
from msbench_studies._select import Frame, by_seed, column, combined, if_solved, paired, where

PEERS = (
    "adelie",
    "celer",
    "cvxpy",
    "cyanure",
    "glmnet",
    "lbfgsb",
    "liblinear",
    "rehline",
    "skglm",
    "sklearn",
)
_DENSE, _SPARSE = {"data": "gaussian"}, {"data": "sparse_text"}
_LASSO, _SVM, _LOGISTIC = {"problem": "lasso"}, {"problem": "svm"}, {"problem.penalty": "l2"}
#: Each workload's trials, and the lead that we aim at.
_WORKLOADS: dict[str, tuple[dict[str, Any], float]] = {
    "lasso, dense, lam_ratio 0.05": (_LASSO | _DENSE | {"problem.lam_ratio": 0.05}, 4),
    "lasso, dense, lam_ratio 0.01": (_LASSO | _DENSE | {"problem.lam_ratio": 0.01}, 6),
    "lasso, sparse": (_LASSO | _SPARSE, 3),
    "MCP, dense": ({"problem": "nonconvex"}, 3),
    "SVM, sparse": (_SVM | _SPARSE, 2.5),
    "SVM, dense": (_SVM | _DENSE, 6),
    "SVM, a9a": (_SVM | {"data": "file"}, 2.5),
    "L2 logistic, dense": (_LOGISTIC | {"data.correlation": 0}, 1.5),
    "L2 logistic, dense, correlated": (_LOGISTIC | {"data.correlation": 0.95}, 2),
    "L2 logistic, sparse": (_LOGISTIC | _SPARSE, 1.5),
    "L1 logistic, sparse": ({"problem.penalty": "l1"}, 3),
    "group-L1 softmax": ({"problem": "softmax"}, 4),
    "nuclear norm": ({"problem": "nuclear"}, 200),
}


@study
def speed(results: Results) -> Iterator[Claim]:
    """The built-in solvers lead the best peer on every workload."""
    leads, aims = [], []
    for name, (conditions, aim) in _WORKLOADS.items():
        workload_trials = where(results.trials, conditions)
        is_peer = workload_trials.solver.isin(PEERS)
        # A peer declines if it is not installed. If ours declines, that is a miss.
        ours = workload_trials[~is_peer]
        peers = workload_trials[is_peer & (workload_trials.status != "unsupported")]
        if not len(ours) or not len(peers):
            yield Claim(f"{name}: lead", Estimate.of([]), low=aim)
            continue
        (ours, our_name), (peer, peer_name) = fastest(ours), fastest(peers)
        our_seconds = combined(ours.seed, if_solved(ours, "time"), _geometric_mean)
        peer_times, our_times = paired(
            combined(peer.seed, _least_seconds(peer), _geometric_mean), our_seconds
        )
        leads.append(np.log(peer_times / our_times))
        aims.append(aim)
        our_ms, peer_ms = 1e3 * _geometric_mean(our_times), 1e3 * _geometric_mean(peer_times)
        times = f"{our_name} {our_ms:.3g} ms, {peer_name} {peer_ms:.0f} ms"
        yield Claim(f"{name}: lead ({times})", Estimate.ratio(leads[-1]), low=aim)
        if "MCP" in name:
            ratios = np.divide(*paired(by_seed(ours, "objective"), by_seed(peer, "objective")))
            text = f"{name}: our objective over the peer's"
            yield Claim(text, Estimate.ratio(np.log(ratios)), high=1)
    if leads:
        seeds = min(map(len, leads))
        overall = Estimate.ratio(np.mean([lead[:seeds] for lead in leads], axis=0))
        yield Claim(
            f"geometric mean of {len(leads)} leads", overall, low=_geometric_mean(np.array(aims))
        )


def _least_seconds(peer: Frame) -> Array:
    """Return a lower bound on a peer's time. A miss counts as the time spent, not the limit.

    A peer that broke says nothing about our lead, and so has no time.
    """
    is_timed = peer.status.isin(("solved", "finished", "timeout"))
    return np.where(is_timed, column(peer, "time"), np.nan)


def fastest(trials: Frame) -> tuple[Frame, str]:
    """The configuration with the least time. A miss counts as the time limit."""
    seconds = np.where(trials.status == "solved", trials.time, column(trials, "stop.time"))
    groups = (group for _, group in trials.assign(seconds=seconds).groupby("variant"))
    best = min(groups, key=lambda group: _geometric_mean(group.seconds))
    return best, " ".join([best.solver.iloc[0], *best.method.dropna().mode()[:1]])


def _geometric_mean(numbers: Array) -> float:
    return float(np.exp(np.mean(np.log(numbers))))
