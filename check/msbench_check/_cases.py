"""Small instances of every kind of problem, and awkward inputs whose answers are known."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from msbench import data
from msbench_problems.dataset import Dataset

#: Problem settings, by the name that a finding shows.
ORDINARY: dict[str, dict[str, Any]] = {
    "lasso": {"name": "lasso", "lam_ratio": 0.3},
    "lasso with an intercept": {"name": "lasso", "lam_ratio": 0.3, "intercept": True},
    "group lasso": {"name": "group_lasso", "lam_ratio": 0.3, "groups": 2},
    "ridge": {"name": "ridge", "lam": 20.0},
    "L2 logistic": {"name": "logistic", "lam": 5.0},
    "L1 logistic": {"name": "logistic", "penalty": "l1", "lam_ratio": 0.3},
    "softmax": {"name": "softmax", "lam": 5.0},
    "SVM": {"name": "svm", "C": 0.2},
    "SVR": {"name": "svr", "C": 0.2},
    "nuclear": {"name": "nuclear", "lam_ratio": 0.3},
    "norm regression": {"name": "norm_regression"},
    "constrained": {"name": "constrained"},
    "decomposition": {"name": "robust_decomposition"},
    "linear system": {"name": "linear_system"},
    "aggregation": {"name": "aggregation"},
    "MCP": {"name": "nonconvex", "penalty": "mcp"},
    "recovery": {"name": "recovery"},
    "noisy gradients": {"name": "tsybakov", "budget": 2000},
    "noisy labels": {"name": "threshold", "budget": 2000},
}
_LASSO, _SVM = {"name": "lasso"}, {"name": "svm"}
_INTERCEPT = _LASSO | {"intercept": True}
#: X, y, the problem, and the optimum.
AWKWARD: dict[str, tuple[Any, Any, dict[str, Any], float]] = {
    "a zero column": ([[1, 0], [-1, 0]], [1, -1], _LASSO | {"lam": 0.5}, 0.4375),
    "all zeros": ([[0, 0], [0, 0]], [0, 0], _LASSO | {"lam": 1.0}, 0),
    "a constant target": ([[1], [2], [4]], [0.1] * 3, _INTERCEPT | {"lam": 1.0}, 0),
    "an optimal start": ([[1], [-1]], [1, -1], _LASSO | {"lam": 4.0}, 1),
    "an uncentred target": ([[1], [2]], [1010, 1011], _INTERCEPT | {"lam_ratio": 0.5}, 0.1875),
    "a zero weight": (np.eye(2), [3, 3], _LASSO | {"lam": 1.0, "weights": [0, 1]}, 2.5),
    "only zero weights": (np.eye(2), [3, 3], _LASSO | {"lam": 1.0, "weights": [0, 0]}, 0),
    "a zero row": ([[1], [0], [-1]], [1, 1, -1], _SVM, 1.5),
    "the first label negative": ([[-1], [1]], [0, 1], _SVM, 0.5),
    "the first label positive": ([[1], [-1]], [1, 0], _SVM, 0.5),
}


@data
def sample(case: str, sparse: bool) -> Dataset:
    """The data set for one case of the conformance suite."""
    X, y, truth = (
        _ordinary(ORDINARY.get(case, {}).get("name"))
        if case not in AWKWARD
        else (*AWKWARD[case][:2], None)
    )
    return Dataset(
        sp.csr_array(np.array(X, float)) if sparse else X,
        y,
        truth,
        latent=case not in AWKWARD,
        noise=3.0,
    )


def _ordinary(problem: str | None) -> tuple[Any, Any, Any]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 8)) * (rng.random((60, 8)) < 0.7)
    truth = np.array([9.0, -6, 0, 0, 4, 0, 0, 0])
    y = X @ truth + 3 * rng.standard_normal(60)
    if problem == "nuclear":
        return X, np.outer(y, [1, 2, -1]) + 5 * rng.standard_normal((60, 3)), None
    rows = slice(12 if problem == "robust_decomposition" else None)
    return X[rows], y[rows], truth
