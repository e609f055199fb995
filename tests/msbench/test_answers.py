"""`save_answers` keeps the very answer that a row's scores are of."""

import sqlite3

import numpy as np
import pytest

import msbench
from msbench_problems import Dataset
from support import SMALL, write

X = np.random.default_rng(0).standard_normal((30, 8))
Y = X[:, 0] - X[:, 1] + np.cos(np.arange(30))
LASSO = {"problem": {"name": "lasso", "lam": 2.0}, "data": Dataset(X, Y)}


def objective(w):
    return np.sum((X @ w - Y) ** 2) / 2 + 2 * np.abs(w).sum()


def test_each_answer_has_its_rows_objective():
    solvers = ["cd", "sklearn", "subgradient"]
    msbench.run("save_answers=true", "stop.steps=30", "stop.repeats=2", solver=solvers, **LASSO)
    results = msbench.load("results")
    assert set(results.trials.status) == {"solved", "finished"}
    for row, record in zip(results.trials.itertuples(), results.records, strict=True):
        assert objective(results.answer(row.trial)) == pytest.approx(row.objective, rel=1e-13)
        assert np.array_equal(results.answer(row), results.answer(record))


def test_an_array_that_the_solver_changes_afterwards_is_kept_as_it_was_scored():
    @msbench.solver
    def spoils(problem):
        w = np.ones(8)
        try:
            yield w
        finally:
            w[:] = 7

    results = msbench.run(
        "cluster=inline", "stop.steps=1", solver=spoils, save_answers=True, **LASSO
    )
    assert np.array_equal(results.answer(1), np.ones(8))


def test_a_row_without_its_answer_is_measured_again_and_one_with_it_is_reused():
    def run(*more):
        return msbench.run(*SMALL, "solver=cd", "cluster=inline", *more)

    with pytest.raises(msbench.InputError, match="save_answers=true"):
        run().answer(1)
    assert run("save_answers=true").ids == run("save_answers=true").ids == run().ids == (2,)
    assert run().answer(2).shape == (20,)
    with pytest.raises(msbench.InputError, match="not the number of a trial"):
        run().answer(9)
    [content] = sqlite3.connect("results/results.sqlite").execute("SELECT content FROM answers")
    assert content[0].startswith(b"PK")


def test_a_trial_that_failed_at_once_says_that_it_has_no_answer():
    write("mine.py", "import msbench\n@msbench.solver\ndef mine(problem):\n    return 1 / 0\n")
    results = msbench.run(*SMALL, "plugins=[mine.py]", "solver=mine", "save_answers=true")
    with pytest.raises(msbench.InputError, match="ended without an answer"):
        results.answer(1)
