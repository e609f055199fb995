"""The convex problems written again in cvxpy, from their formulas, with no code of msbench's."""

import cvxpy as cp
import numpy as np

WEIGHTS = [0.0, 2.0, 0.5, 0.0, *[1.0] * 8]
PROBLEMS = {
    "lasso": {"name": "lasso", "lam": 3.0},
    "lasso with intercept": {"name": "lasso", "lam": 3.0, "intercept": True},
    "weighted lasso": {"name": "lasso", "lam": 3.0, "intercept": True, "weights": WEIGHTS},
    "least squares": {"name": "lasso", "lam": 0.0},
    "group lasso": {"name": "group_lasso", "lam": 20.0, "groups": 3},
    "group lasso with intercept": {
        "name": "group_lasso",
        "lam": 9.0,
        "groups": 4,
        "intercept": True,
    },
    "svm": {"name": "svm", "C": 0.7},
    "svm with intercept": {"name": "svm", "C": 0.7, "intercept": True},
    "squared svm": {"name": "svm", "C": 0.7, "loss": "squared_hinge"},
    "squared svm with intercept": {
        "name": "svm",
        "C": 2.0,
        "loss": "squared_hinge",
        "intercept": True,
    },
}


def make_data(name, seed=0):
    """Half-empty, uncentred columns, and a target that suits the problem."""
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((60, 12)) + 0.5) * (rng.random((60, 12)) < 0.5)
    X[:, 5] = 2 + rng.standard_normal(60)
    score = X @ rng.standard_normal(12) + rng.standard_normal(60)
    if PROBLEMS[name]["name"] == "svm":
        return X, np.where(score > np.quantile(score, 0.3), 1.0, -1.0)
    return X, score + 3


def optimum(name, X, y):
    given = PROBLEMS[name]
    w = cp.Variable(X.shape[1])
    z = X @ w + (cp.Variable() if given.get("intercept") else 0)
    if given["name"] == "lasso":
        penalty = cp.norm1(cp.multiply(given.get("weights", 1.0), w))
        objective = cp.sum_squares(z - y) / 2 + given["lam"] * penalty
    elif given["name"] == "group_lasso":
        penalty = sum(cp.norm(w[j : j + given["groups"]]) for j in range(0, 12, given["groups"]))
        objective = cp.sum_squares(z - y) / 2 + given["lam"] * penalty
    else:
        slack = cp.pos(1 - cp.multiply(y, z))
        total = cp.sum_squares(slack) if given.get("loss") == "squared_hinge" else cp.sum(slack)
        objective = cp.sum_squares(w) / 2 + given["C"] * total
    limits = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
    return cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL, **limits)
