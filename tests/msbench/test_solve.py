"""`msbench.solve` gives a certified answer, and leaves nothing behind."""

from pathlib import Path

import numpy as np
import pytest

import msbench
from msbench_problems import Dataset
from support import ISTA, write

#: With X = I, the lasso soft-thresholds y.
DATA = Dataset(np.eye(3), [8.0, -3.0, 1.5])
LASSO = "problem=lasso", "problem.lam=1"


@pytest.mark.parametrize("solver", [[], ["solver=cd"], ["solver=sklearn"]])
def test_one_problem_and_its_path_match_the_closed_form(solver):
    found = msbench.solve(*LASSO, *solver, data=DATA)
    np.testing.assert_allclose(found.w, [7, -2, 0.5])
    assert (found.objective, found.lower_bound) == pytest.approx((11, 11))
    assert (found.status, found.lams) == ("solved", None) and found.error <= 1e-6

    path = msbench.solve(*LASSO, *solver, "problem.path=4", data=DATA)
    np.testing.assert_allclose(path.lams, [8, 4, 2, 1])
    np.testing.assert_allclose(path.w, [[0, 0, 0], [4, 0, 0], [6, -1, 0], [7, -2, 0.5]], atol=1e-9)
    assert path.status == "solved"
    assert not list(Path().iterdir())


def test_a_repeated_request_reads_its_data_and_its_plugins_afresh():
    assert msbench.solve(*LASSO, data=Dataset(np.eye(1), [3.0])).w == pytest.approx([2])
    assert msbench.solve(*LASSO, data=Dataset(np.eye(1), [5.0])).w == pytest.approx([4])
    for target in (3, 5):
        write("mine.csv", f"x,y\n1,{target}\n0,0\n")
        found = msbench.solve(*LASSO, "data=file", "data.path=mine.csv")
        assert found.w == pytest.approx([target - 1])
    for step, first in ((1.0, 7), (0.5, 3.5)):
        write("mine.py", ISTA.replace("= 1.0", f"= {step}"))
        found = msbench.solve(*LASSO, "plugins=[mine.py]", "solver=ista", "stop.steps=1", data=DATA)
        assert found.w[0] == pytest.approx(first)
    assert found.status == "finished" and found.error > 1e-6


def test_the_callers_arrays_and_random_state_are_left_alone():
    @msbench.solver
    def spoils(problem):
        problem.X[:] = 0
        return np.random.random(3)

    np.random.seed(5)
    msbench.solve(*LASSO, data=DATA, solver=spoils)
    assert np.random.random() == np.random.RandomState(5).random()
    assert np.array_equal(DATA.X, np.eye(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["problem=lasso", "seed=0,1"], "these make 2 trials"),
        (["problem=nonconvex"], "auto declines: the CappedL1 penalty is not convex"),
    ],
)
def test_what_has_no_one_answer_is_refused(arguments, message):
    with pytest.raises(msbench.InputError, match=message):
        msbench.solve(*arguments)
