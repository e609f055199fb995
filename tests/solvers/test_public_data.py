"""Optima of public data sets, which were computed with Clarabel and Newton's method."""

import numpy as np
import pytest

from support import inline, public

OPTIMA = [
    ("heart_scale", "problem=svm", 96.49827799, {}),
    ("agaricus", "problem=svm", 6.624677312, {}),
    ("a9a", "problem=svm solver=dual_cd", 11433.80770, {}),
    (
        "eyedata.csv",
        "problem=lasso problem.intercept=true problem.lam_ratio=0.05",
        0.423793827,
        {"nonzeros": 26},
    ),
]


@pytest.mark.parametrize(("file", "overrides", "optimum", "metrics"), OPTIMA)
def test_optimum(file, overrides, optimum, metrics):
    trials = inline(overrides.split(), "stop.tol=1e-8", data={"name": "file", "path": public(file)})
    assert set(trials.status) == {"solved"}
    np.testing.assert_allclose(trials.objective, optimum, rtol=2e-8)
    for name, value in metrics.items():
        np.testing.assert_allclose(trials[name], value)
