"""How far ahead of the best peer our solver is, on each workload."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from msbench import Claim, Estimate, Results, study
from msbench_problems.arrays import Array
from msbench_studies._select import Frame, paired, values, where

PEERS = ("celer", "cvxpy", "cyanure", "lbfgsb", "liblinear", "rehline", "skglm", "sklearn")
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
    trials, leads = results.trials, []
    trials = trials[trials.status != "unsupported"]
    for name, (conditions, aim) in _WORKLOADS.items():
        own = where(trials, conditions)
        ours, peers = own[~own.solver.isin(PEERS)], own[own.solver.isin(PEERS)]
        if not len(ours) or not len(peers):
            yield Claim(f"{name}: lead", Estimate(math.nan), low=aim)
            continue
        (ours, our_name), (peer, peer_name) = fastest(ours), fastest(peers)
        theirs, mine = paired(peer, ours, "seconds")
        leads.append(np.log(theirs / mine))
        times = f"{our_name} {1e3 * _mean(mine):.3g} ms, {peer_name} {1e3 * _mean(theirs):.0f} ms"
        yield Claim(f"{name}: lead ({times})", Estimate.ratio(leads[-1]), low=aim)
        if "MCP" in name:
            ratio = Estimate.ratio(np.log(np.divide(*paired(ours, peer, "objective"))))
            yield Claim(f"{name}: our objective over the peer's", ratio, high=1)
    if leads:
        seeds = min(map(len, leads))
        overall = Estimate.ratio(np.mean([lead[:seeds] for lead in leads], axis=0))
        yield Claim(f"geometric mean of {len(leads)} leads", overall, low=1)


def fastest(trials: Frame) -> tuple[Frame, str]:
    """The configuration with the least time. A miss counts as the time limit."""
    seconds = np.where(trials.status == "solved", trials.time, values(trials, "stop.time"))
    groups = (own for _, own in trials.assign(seconds=seconds).groupby("variant"))
    best = min(groups, key=lambda own: _mean(own.seconds))
    settings = (best[key].iloc[0] for key in ("solver.method", "solver.backend") if key in best)
    words = [word for word in settings if isinstance(word, str) and word != "default"]
    return best, " ".join([best.solver.iloc[0], *words])


def _mean(seconds: Array) -> float:
    return float(np.exp(np.mean(np.log(seconds))))
