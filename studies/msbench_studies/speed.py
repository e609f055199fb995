"""How far ahead of the best peer our solver is, on real and on synthetic data."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from msbench import Claim, Estimate, Results, study
from msbench_problems.arrays import Array
from msbench_studies._leads import geometric_mean, lead_in
from msbench_studies._select import Frame, by_seed, column, paired, where

_REAL_DATA = "breast_cancer", "diabetes", "digits", "wine", "halved_file"
_SINGLE, _LASSO_PATHS = "single solves", "lasso paths"
#: For each kind of case on real data, the lead that we aim at in geometric mean.
_REAL_AIMS = {_SINGLE: 5, _LASSO_PATHS: 6, "logistic paths": 3, "group_lasso paths": 3}
_DENSE, _SPARSE = {"data": "gaussian"}, {"data": "sparse_text"}
_LASSO, _SVM, _LOGISTIC = {"problem": "lasso"}, {"problem": "svm"}, {"problem.penalty": "l2"}
#: Each synthetic workload's trials, and the lead that we aim at.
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
_PATH_WORKLOADS: dict[str, tuple[dict[str, Any], float]] = {
    "lasso path, wide": (_DENSE | {"data.correlation": 0.6}, 3),
    "lasso path, tall": (_DENSE | {"data.correlation": 0.9}, 2),
}


@study
def speed(results: Results) -> Iterator[Claim]:
    """`auto` leads the best peer on real data, and a built-in solver on each synthetic set."""
    trials = results.trials
    is_real = trials.data.isin(_REAL_DATA) if "data" in trials else np.zeros(len(trials), bool)
    yield from _on_real_data(trials[is_real])
    yield from _on_synthetic_data(trials[~is_real])


def _on_real_data(trials: Frame) -> Iterator[Claim]:
    """A case that every peer misses is reported, but is in no mean."""
    leads: dict[str, list[Array]] = {kind: [] for kind in _REAL_AIMS}
    cases = {_name_of(case): case for _, case in trials.groupby("instance")} if len(trials) else {}
    for name, case in sorted(cases.items()):
        if (lead := lead_in(case)) is None:
            continue
        if (lead.peer.status == "solved").any() or np.isnan(lead.logs).any():
            kind = f"{case.problem.iloc[0]} paths" if _is_path(case).any() else _SINGLE
            leads[kind].append(lead.logs)
        else:
            name += ", which every peer misses"
        yield Claim(f"{name}: lead ({lead.text})", Estimate.ratio(lead.logs))
    for kind, aim in _REAL_AIMS.items():
        text = f"real data, {len(leads[kind])} {kind}"
        yield Claim(f"{text}: mean lead", _overall(leads[kind]), low=aim)
        if kind in (_SINGLE, _LASSO_PATHS):
            each = [np.exp(logs.mean()) for logs in leads[kind]]
            yield Claim(f"{text}: least lead", Estimate.extreme(each, np.min), low=1)


def _name_of(case: Frame) -> str:
    row = case.iloc[0].dropna()
    words = [row.get("problem.penalty"), row.problem, "path" if _is_path(case).any() else None]
    ratio = f", lam_ratio {row['problem.lam_ratio']:g}" if "problem.lam_ratio" in row else ""
    data = PurePath(row.get("data.path", row.data)).name
    return f"{' '.join(filter(None, words))}{ratio}, on {data}"


def _on_synthetic_data(trials: Frame) -> Iterator[Claim]:
    leads, aims, is_path = [], [], _is_path(trials)
    for own, workloads in (trials[~is_path], _WORKLOADS), (trials[is_path], _PATH_WORKLOADS):
        for name, (conditions, aim) in workloads.items():
            if (lead := lead_in(where(own, conditions))) is None:
                yield Claim(f"{name}: lead", Estimate.of([]), low=aim)
                continue
            leads.append(lead.logs)
            aims.append(aim)
            yield Claim(f"{name}: lead ({lead.text})", Estimate.ratio(lead.logs), low=aim)
            if "MCP" in name:
                ours, peer = paired(
                    *(by_seed(side, "objective") for side in (lead.ours, lead.peer))
                )
                text = f"{name}: our objective over the peer's"
                yield Claim(text, Estimate.ratio(np.log(ours / peer)), high=1)
    if leads:
        aim = geometric_mean(np.array(aims))
        yield Claim(f"geometric mean of {len(leads)} such leads", _overall(leads), low=aim)


def _overall(leads: list[Array]) -> Estimate:
    """Give the geometric mean of some workloads' leads, with its interval over the seeds."""
    seeds = min(map(len, leads), default=0)
    if not seeds:
        return Estimate.of([])
    return Estimate.ratio(np.mean([lead[:seeds] for lead in leads], axis=0))


def _is_path(trials: Frame) -> Array:
    return ~np.isnan(column(trials, "problem.path"))
