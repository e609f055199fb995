"""A run gets the instance's own numbers, whatever an earlier run did to its copy."""

import numpy as np
import pytest
import scipy.sparse as sp

from msbench.trial.instances import BuiltInstance
from msbench_problems import Dataset, arrays
from msbench_problems.formulations.lasso import lasso

X, y = np.arange(12.0).reshape(4, 3), np.arange(4.0)


def entries(view):
    return view.X.data if sp.issparse(view.X) else view.X


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda view: entries(view).fill(0),
        lambda view: np.random.default_rng(0).shuffle(view.y),
        lambda view: view.y.setflags(write=False),
        lambda view: vars(view).update(lam=7.0, y=None),
    ],
)
def test_a_spoilt_copy_is_not_lent_again(storage, spoil):
    built = BuiltInstance(lasso(Dataset(storage(X), y), lam=1.0), None)
    spoil(built.copy_in("columns"))
    for view in built.copy_in("columns"), built.instance.view:
        np.testing.assert_array_equal(arrays.dense(view.X), X)
        assert (view.y.tolist(), view.lam, view.y.flags.writeable) == ([0, 1, 2, 3], 1.0, True)


def test_an_untouched_copy_is_lent_again_in_its_own_layout_only():
    built = BuiltInstance(lasso(Dataset(X, y)), None)
    first = built.copy_in("columns")
    assert np.shares_memory(first.X, built.copy_in("columns").X)
    by_rows = built.copy_in("rows").X
    assert by_rows.flags.c_contiguous
    assert not np.shares_memory(by_rows, X)
