"""Every solver on every convex problem that it accepts, against an interior-point optimum."""

import numpy as np
import pytest
import scipy.sparse as sp

from msbench.plugins.registry import Registry
from must_take import MUST_TAKE, OTHER_PROBLEMS
from reference import PROBLEMS, make_data, optimum
from support import PEERS, SUBLINEAR, inline, on_arrays

LINEAR = sorted(set(Registry.load().names("solver")) - {*SUBLINEAR, *PEERS})
#: Each loss, penalty and storage compiles every kernel again, so the default run takes a few.
QUICK = {
    ("weighted lasso with intercept", True),
    ("group lasso", False),
    ("svm with intercept", False),
    ("l2 logistic with intercept", True),
    ("l2 softmax with intercept", False),
    ("nuclear with intercept", True),
    ("norms 1 inf with intercept", False),
    ("monotone", False),
    ("decomposition", False),
    ("multiclass svm", True),
    ("linear system", True),
}
CASES = [
    pytest.param(name, sparse, marks=() if (name, sparse) in QUICK else pytest.mark.slow)
    for name in PROBLEMS
    for sparse in (False, True)
]


@pytest.mark.parametrize(("name", "sparse"), CASES)
def test_reaches_or_nears_the_optimum(name, sparse):
    X, y = make_data(name)
    best, X = optimum(name, X, y), sp.csr_array(X) if sparse else X

    def run(solvers, budget):
        trials = on_arrays(X, y, budget, problem=PROBLEMS[name], solver=solvers)
        taken = trials[trials.status != "unsupported"]
        assert set(taken.solver) >= {s for s in solvers if name in MUST_TAKE.get(s, ())}
        return taken

    fast = run(LINEAR, "stop.time=10")
    assert set(fast.status) == {"solved"}, fast[["solver", "status", "message"]].to_string()
    assert set(fast.bound) == {"reference"}
    np.testing.assert_allclose(fast.objective, best, rtol=2e-6)
    assert np.all(fast.lower_bound <= best + 1e-8 * abs(best))

    for row in run(SUBLINEAR, "stop.steps=2000").itertuples():
        assert row.status in ("solved", "finished"), (row.solver, row.message)
        assert row.objective - best < 0.05 * (row.null_objective - best), row.solver


def test_every_solver_must_take_a_problem_of_the_default_run():
    """The peers are held to theirs in test_peers.py."""
    quick = {name for name, _ in QUICK}
    held = {solver for solver, names in MUST_TAKE.items() if names & quick}
    assert held.union(*OTHER_PROBLEMS.values()) == {*LINEAR, *SUBLINEAR}


@pytest.mark.parametrize("name", OTHER_PROBLEMS)
def test_the_solvers_of_other_problems_take_them(name):
    trials = inline("stop.steps=2", problem=name, solver=OTHER_PROBLEMS[name])
    assert set(trials.solver) == set(OTHER_PROBLEMS[name])
    assert set(trials.status) <= {"solved", "finished"}, trials[["solver", "message"]].to_string()
