import numpy as np
import pytest
import scipy.sparse as sp

from instances import build
from msbench import Answer, Unsupported
from msbench_problems import Dataset
from msbench_problems.formulations.lasso import lasso
from msbench_problems.formulations.svm import svm
from reference import PROBLEMS, make_data, optimum


@pytest.mark.parametrize("name", PROBLEMS)
def test_no_point_gives_a_bound_above_the_optimum(name):
    X, y = make_data(name, seed=1)
    best, scorer, rng = optimum(name, X, y), build(name, X, y).scorer, np.random.default_rng(0)
    shape = (len(y), *scorer.shape[1:])
    if PROBLEMS[name]["name"] == "constrained":
        shape = build(name, X, y).view.b.shape
    for scale in np.repeat([0, 1e-3, 0.1, 1, 100, 1e200], 5):
        w = scale * rng.standard_normal(scorer.shape)
        for dual in (
            None,
            scale * rng.standard_normal(shape),
            scale * rng.random(shape),
            np.full(shape, np.nan),
        ):
            with np.errstate(all="ignore"):
                assert scorer.lower_bound(Answer(w, dual)) <= best + 1e-8 * abs(best)


@pytest.mark.parametrize("name", PROBLEMS)
def test_refining_any_point_brackets_the_optimum(name):
    X, y = make_data(name, seed=1)
    best, scorer, rng = optimum(name, X, y), build(name, X, y).scorer, np.random.default_rng(0)
    for scale in (0, 1, 1e12, 1e200, np.nan):
        with np.errstate(all="ignore"):
            found = scorer.refine(Answer(scale * rng.standard_normal(scorer.shape)))
        assert found.lower - 1e-8 * abs(best) <= best <= found.upper + 1e-8 * abs(best)


def test_lam_ratio_is_relative_to_the_fitted_null_model():
    instance = lasso(Dataset([[1], [2]], [10, 11]), lam_ratio=0.5, intercept=True)
    assert instance.view.lam == pytest.approx(0.25)
    assert instance.scorer.null_objective() == pytest.approx(0.25)
    assert instance.scorer.objective(np.array([0.5, 9.75])) == pytest.approx(0.1875)


def test_lam_ratio_is_not_moved_by_offsets_in_the_data():
    X, y = np.array([[1.0], [2.0], [6.0]]), np.array([0.0, 1.0, 1.0])
    near, far = (lasso(Dataset(X + c, y + c), intercept=True).view.lam for c in (0, 1e9))
    assert far == pytest.approx(near, rel=1e-6)


def test_the_null_model_of_an_svm_predicts_the_larger_class():
    scorer = svm(Dataset(np.eye(5), [1, 1, 1, 1, -1]), C=3, intercept=True).scorer
    assert scorer.null_objective() == pytest.approx(6)


@pytest.mark.parametrize("shape", [(30, 5), (150, 400)])
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_lipschitz_is_a_close_upper_bound(shape, storage):
    X = np.random.default_rng(0).standard_normal(shape)
    ratio = lasso(Dataset(storage(X), X[:, 0])).view.lipschitz() / np.linalg.norm(X, 2) ** 2
    assert 1 - 1e-12 <= ratio <= 1.001
    assert lasso(Dataset(storage(0 * X), X[:, 0])).view.lipschitz() > 0


def test_the_hinge_has_no_gradient():
    view = svm(Dataset([[1], [-1]], [1, -1])).view
    with pytest.raises(Unsupported):
        view.gradient(view.start())
