"""Every solver on every convex problem that it accepts, against an interior-point optimum."""

import numpy as np
import pytest
import scipy.sparse as sp

from reference import PROBLEMS, make_data, optimum
from support import on_arrays


@pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_reaches_the_optimum(name, sparse):
    X, y = make_data(name)
    best = optimum(name, X, y)
    trials = on_arrays(
        sp.csr_array(X) if sparse else X, y, "solver=glob(*)", "stop.time=5", problem=PROBLEMS[name]
    )
    taken = trials[trials.status != "unsupported"]
    assert len(taken) > 0
    assert set(taken.status) == {"solved"}, taken[["solver", "status", "message"]]
    np.testing.assert_allclose(taken.objective, best, rtol=2e-6)
    assert np.all(taken.lower_bound <= best * (1 + 1e-9))
