import numpy as np
import pytest
import scipy.sparse as sp

from msbench import InputError
from msbench_problems import Dataset
from msbench_problems.data.synthetic import gaussian, sparse_text
from support import inline


def test_gaussian_has_the_stated_correlation_sparsity_and_noise():
    data = gaussian(np.random.default_rng(0), 20_000, 6, correlation=0.7, nonzeros=2, noise=0.5)
    lags = np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    np.testing.assert_allclose(np.cov(data.X.T), 0.7**lags, atol=0.04)
    signal = data.X @ data.w_true
    assert np.count_nonzero(data.w_true) == 2
    assert np.std(data.y - signal) / np.std(signal) == pytest.approx(0.5, rel=0.03)


def test_sparse_text_has_unit_rows_and_uneven_columns():
    X = sparse_text(np.random.default_rng(0), n=500, p=3000, words=40).X
    np.testing.assert_allclose(X.power(2).sum(axis=1), 1)
    counts = np.bincount(X.indices)
    assert 30 < X.nnz / 500 < 40
    assert counts.max() > 50 * np.median(counts)


def test_standardizing_keeps_the_planted_predictions_up_to_a_constant():
    raw, scaled = (gaussian(np.random.default_rng(0), 50, 4, standardize=s) for s in (False, True))
    np.testing.assert_allclose(scaled.X.std(axis=0), 1)
    assert np.ptp(raw.X @ raw.w_true - scaled.X @ scaled.w_true) < 1e-12


def test_metrics_see_the_truth_and_the_test_set():
    sizes = ("data.n=400", "data.p=10", "data.nonzeros=1", "data.noise=0.01", "data.n_test=100")
    [row] = inline("problem=lasso", "problem.lam_ratio=0.01", "solver=cd", *sizes).itertuples()
    assert (row.nonzeros, row.support_recovered) == (1, 1)
    assert 0 < row.distance < 0.05
    assert 0 < row.test_error < 1e-2


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (9, 10), ("9", "10"), ("no", "yes")])
def test_the_label_that_sorts_last_is_positive(labels):
    assert list(Dataset([[-1], [1]], labels).for_two_classes().y) == [-1, 1]
    assert list(Dataset([[1], [-1]], labels[::-1]).for_two_classes().y) == [1, -1]


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (np.eye(3), [1, 1, 1], "only one class.*row 1"),
        (np.eye(4), [1, 2, 1, 0], "has 3.*row 4"),
        ([[1, 2], [3, np.nan]], [0, 1], "NaN.*row 2, column 2"),
        (sp.csc_array([[1, 0], [np.inf, 0]]), [0, 1], "inf.*row 2, column 1"),
        (np.eye(2), [np.nan, 1], "y has NaN.*row 1"),
        (np.eye(2), [0, 1, 1], "2 rows"),
        (np.eye(2) * 1j, [0, 1], "real numbers"),
        (np.zeros((0, 2)), [], "shape"),
        (sp.csr_array(([1.0], [7], [0, 1, 1]), shape=(2, 2)), [0, 1], "malformed"),
    ],
)
def test_bad_arrays_are_refused_with_the_row(X, y, cause):
    with pytest.raises(InputError, match=cause):
        Dataset(X, y).for_two_classes()
