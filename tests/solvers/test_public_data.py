"""Optima of public data sets, which were computed with Clarabel and Newton's method."""

import numpy as np
import pytest

from support import inline, public

SOFTMAX = (
    "problem=softmax problem.lam=10 data.arrays={X_test:Xvalid,y_test:yvalid} problem.penalty="
)
OPTIMA = [
    (
        "yeast.npz",
        "problem=nuclear problem.lam_ratio=0.1 solver=admm,fista",
        940.0450172,
        {"matrix_rank": 6},
    ),
    ("heart_scale", "problem=logistic", 98.22679951, {}),
    ("agaricus", "problem=logistic", 98.51364476, {}),
    ("a9a", "problem=logistic solver=newton,working_set", 10529.55244, {}),
    ("leukemia.csv", "problem=logistic problem.penalty=l1 problem.lam_ratio=0.05", 6.246673056, {}),
    ("eyedata.csv", "problem=svr solver=dual_cd", 0.02681849934, {}),
    (
        "groupData.mat",
        SOFTMAX + "l2",
        243.3606466,
        {"test_error": 0.274, "nonzeros": 500, "features": 100},
    ),
    (
        "groupData.mat",
        SOFTMAX + "l1",
        403.0185398,
        {"test_error": 0.08, "nonzeros": 35, "features": 19},
    ),
    (
        "groupData.mat",
        SOFTMAX + "group_l1",
        304.2112113,
        {"test_error": 0.054, "nonzeros": 115, "features": 23},
    ),
    ("heart_scale", "problem=svm", 96.49827799, {}),
    ("agaricus", "problem=svm", 6.624677312, {}),
    ("a9a", "problem=svm solver=dual_cd", 11433.80770, {}),
    (
        "eyedata.csv",
        "problem=lasso problem.intercept=true problem.lam_ratio=0.05 solver=cd,working_set",
        0.423793827,
        {"nonzeros": 26},
    ),
]


@pytest.mark.parametrize(("file", "overrides", "optimum", "metrics"), OPTIMA)
def test_optimum(file, overrides, optimum, metrics):
    trials = inline(
        overrides.split(), "stop.tol=1e-10", data={"name": "file", "path": public(file)}
    )
    trials = trials[trials.status != "unsupported"]
    assert set(trials.status) == {"solved"}
    np.testing.assert_allclose(trials.objective, optimum, rtol=2e-8)
    for name, value in metrics.items():
        np.testing.assert_allclose(trials[name], value)
