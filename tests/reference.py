"""The convex problems written again in cvxpy, from their formulas, with no code of msbench's."""

import warnings

import cvxpy as cp
import numpy as np

WEIGHTS = [0.0, 2.0, 0.5, 0.0, *[1.0] * 8]
ROW_WEIGHTS = [0.0, 0.5, 2.0] * 20
_ORDERS = ("1", "2", "inf")
_PLAIN = {
    "lasso": {"name": "lasso", "lam": 3.0},
    "weighted lasso": {"name": "lasso", "lam": 3.0, "weights": WEIGHTS},
    "elastic net": {"name": "elastic_net", "lam": 6.0, "l1_ratio": 0.7},
    "least squares": {"name": "lasso", "lam": 0.0},
    "group lasso": {"name": "group_lasso", "lam": 20.0, "groups": 3},
    "ridge": {"name": "ridge", "lam": 2.0},
    "weighted ridge": {"name": "ridge", "lam": 2.0, "sample_weights": ROW_WEIGHTS},
    "svm": {"name": "svm", "C": 0.7},
    "squared svm": {"name": "svm", "C": 0.7, "loss": "squared_hinge"},
    "svr": {"name": "svr", "C": 0.7, "epsilon": 0.3},
    "squared svr": {"name": "svr", "C": 0.7, "epsilon": 0.3, "loss": "squared_hinge"},
    "poisson": {"name": "poisson", "penalty": "none"},
    "l1 poisson": {"name": "poisson", "penalty": "l1", "lam": 2.0},
    "nuclear": {"name": "nuclear", "lam": 25.0},
    **{
        f"norms {p} {q}": {
            "name": "norm_regression",
            "p": p,
            "q": q,
            "lam": 0.3,
            "weights": WEIGHTS,
        }
        for p in _ORDERS
        for q in _ORDERS
    },
    **{f"{p} logistic": {"name": "logistic", "penalty": p, "lam": 2.0} for p in ("l2", "l1")},
    "elastic logistic": {"name": "logistic", "penalty": "elastic_net", "lam": 2.0, "l1_ratio": 0.7},
    **{
        f"{p} softmax": {"name": "softmax", "penalty": p, "lam": 2.0}
        for p in ("none", "l2", "l1", "group_l1")
    },
}
PROBLEMS = {
    **_PLAIN,
    **{f"{name} with intercept": given | {"intercept": True} for name, given in _PLAIN.items()},
    "multiclass svm": {"name": "multiclass_svm", "lam": 2.0},
    "decomposition": {"name": "robust_decomposition", "lam": 0.2},
    **{
        kind: {"name": "constrained", "constraints": kind}
        for kind in ("nonnegative", "monotone", "unit_box")
    },
    "linear system": {"name": "linear_system"},
}


def make_data(name, seed=0):
    """Half-empty, uncentred columns, and a target that suits the problem."""
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((60, 12)) + 0.5) * (rng.random((60, 12)) < 0.5)
    X[:, 5] = 2 + rng.standard_normal(60)
    score = X @ rng.standard_normal(12) + rng.standard_normal(60)
    match PROBLEMS[name]["name"]:
        case "svm" | "logistic":
            return X, np.where(score > np.quantile(score, 0.3), 1.0, -1.0)
        case "softmax" | "multiclass_svm":
            return X, np.argmax(X[:, :3] + 3 * rng.gumbel(size=(60, 3)), axis=1)
        case "nuclear":
            return X, np.outer(score, [1, 2, -1]) + 2 * rng.standard_normal((60, 3))
        case "robust_decomposition":
            return X[:15], score[:15]
        case "poisson":
            return X, rng.poisson(np.exp(score / score.std())).astype(float)
    return X, score + 3


def optimum(name, X, y, **changes):
    given = PROBLEMS[name] | changes
    is_matrix = given["name"] in ("softmax", "multiclass_svm", "nuclear")
    w = cp.Variable((12, 3) if is_matrix else 12)
    z = X @ w
    if given.get("intercept"):
        z = z + (np.ones((60, 1)) @ cp.Variable((1, 3)) if is_matrix else cp.Variable())
    constraints = {
        "nonnegative": [w >= 0],
        "monotone": [cp.diff(w) >= 0],
        "unit_box": [cp.abs(w) <= 1],
    }.get(name, [])
    if given["name"] == "robust_decomposition":
        L = cp.Variable(X.shape)
        objective = cp.normNuc(L) + given["lam"] * cp.sum(cp.abs(X - L))
    else:
        objective = _loss(given, z, y) + given.get("lam", 1.0) * _penalty(given, w)
    limits = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
    with warnings.catch_warnings(action="ignore"):  # It warns on reaching only 1e-9 or so.
        return cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL, **limits)


def _loss(given, z, y):
    total = cp.sum_squares if given.get("loss") == "squared_hinge" else cp.sum
    match given["name"]:
        case "svm":
            return given["C"] * total(cp.pos(1 - cp.multiply(y, z)))
        case "svr":
            return given["C"] * total(cp.pos(cp.abs(z - y) - given["epsilon"]))
        case "logistic":
            return cp.sum(cp.logistic(-cp.multiply(y, z)))
        case "poisson":
            return cp.sum(cp.exp(z)) - y @ z
        case "softmax":
            return cp.sum(cp.log_sum_exp(z, axis=1)) - cp.sum(z[np.arange(60), y])
        case "multiclass_svm":
            return sum(cp.sum(cp.pos(1 - z[np.arange(60), y] + z[:, c])) for c in range(3)) - 60
        case "norm_regression":
            return cp.norm(z - y, float(given["p"]))
        case "linear_system":
            return cp.sum_squares(z) / 2 - y @ z
    return cp.sum(cp.multiply(given.get("sample_weights", 1.0), cp.square(z - y))) / 2


def _penalty(given, w):
    match given.get("penalty", given["name"]):
        case "nuclear":
            return cp.normNuc(w)
        case "norm_regression":
            return cp.norm(cp.multiply(given["weights"], w), float(given["q"]))
        case "none" | "linear_system" | "constrained":
            return 0
        case "l1" | "lasso":
            return cp.sum(cp.abs(cp.multiply(given.get("weights", 1.0), w)))
        case "elastic_net":
            return given["l1_ratio"] * cp.norm1(w) + (1 - given["l1_ratio"]) * cp.sum_squares(w) / 2
        case "group_lasso":
            return sum(cp.norm(w[j : j + given["groups"]]) for j in range(0, 12, given["groups"]))
        case "group_l1":
            return cp.sum(cp.norm(w, axis=1))
    return cp.sum_squares(w) / 2
