"""The scorer's costly search: it is always valid, and tight at an optimal answer."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

from msbench import Answer
from msbench_problems import Dataset
from msbench_problems.formulations.lasso import lasso
from msbench_problems.formulations.nuclear import nuclear
from msbench_problems.formulations.sparse import group_lasso
from msbench_problems.residual import accurate_residual


@pytest.mark.parametrize("storage", [np.array, sp.csr_array, sp.csc_array])
def test_the_accurate_residual_keeps_the_digits_that_cancel(storage):
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((8, 30)) * np.logspace(-3, 3, 30), rng.standard_normal(30)
    X[0], w[0] = 0.0, 0.0
    y, fractions = X @ w, np.vectorize(Fraction)
    expected = (fractions(X) @ fractions(w) - fractions(y)).astype(float)
    assert expected.any()
    np.testing.assert_allclose(accurate_residual(storage(X), w, y), expected, rtol=1e-10)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_a_poor_answer_is_led_to_the_optimum(storage):
    scorer = lasso(Dataset(storage([[1.0, 2.0]]), [2]), lam=1e-18).scorer
    found = scorer.refine(Answer(np.array([2.0, 0.0])))
    np.testing.assert_allclose([found.lower, found.upper], 1e-18, rtol=1e-9)


@pytest.mark.parametrize("lam", [1e-8, 1e-14, 1e-20])
@pytest.mark.parametrize("formulation", [group_lasso, nuclear])
def test_least_squares_is_certified_under_a_penalty_near_rounding(formulation, lam):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 10)), rng.standard_normal((40, 3))
    y = y if formulation is nuclear else y[:, 0]
    scorer, w = formulation(Dataset(X, y), lam=lam).scorer, np.linalg.lstsq(X, y)[0]
    assert scorer.refine(Answer(w)).lower == pytest.approx(scorer.objective(w), rel=1e-9)


def test_an_interpolating_group_is_certified():
    """The optimum is lam ‖w‖, up to lam², at the shortest w with x'w = 5."""
    scorer = group_lasso(Dataset([[3.0, 4.0]], [5]), groups=2, lam=1e-18).scorer
    found = scorer.refine(Answer(np.array([0.6, 0.8])))
    np.testing.assert_allclose(found.lower, 1e-18, rtol=1e-9)
