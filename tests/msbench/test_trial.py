"""The clock, the checkpoints, the statuses and the restarts, with solvers that misbehave."""

import math
import time
from itertools import count, pairwise

import numpy as np
import pytest

import msbench
from msbench import Answer, Instance, problem, solver
from msbench_problems import Composite
from msbench_solvers.coordinate.working_set import working_set
from support import ISTA, SMALL, Distance, inline, write


@problem
def toy():
    return Instance("view", Distance())


def one(function, *arguments):
    [row] = inline(*arguments, problem=toy, solver=function).itertuples()
    return row


@pytest.mark.parametrize("first_hit", [1, 17, 40, 333, 20_001])
def test_steps_are_overstated_by_at_most_a_tenth(first_hit):
    @solver
    def late(view):
        for step in count(1):
            yield [float(step < first_hit)]

    row = one(late)
    assert row.status == "solved"
    assert first_hit <= row.steps <= 1.1 * first_hit


def test_slow_steps_after_fast_ones_are_each_scored():
    @solver
    def slowing(view):
        for step in count(1):
            if step > 5000:
                time.sleep(0.1)
            yield [float(step < 5003)]

    assert one(slowing).steps == 5003


def test_scoring_is_off_the_clock():
    class Slow(Distance):
        def objective(self, w):
            time.sleep(0.2)
            return super().objective(w)

    @problem
    def slow():
        return Instance("view", Slow())

    @solver
    def three(view):
        yield from ([1.0], [1.0], [0.0])

    [row] = inline(problem=slow, solver=three).itertuples()
    assert (row.status, row.steps) == ("solved", 3)
    assert row.time < 0.2


def test_endings():
    @solver
    def stalls(view):
        while True:
            yield [1.0]

    assert (one(stalls, "stop.steps=77").status, one(stalls, "stop.steps=77").steps) == (
        "finished",
        77,
    )
    assert one(stalls, "stop.time=0.2").status == "timeout"


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        ([0.0], "solved", ""),
        ([1.0], "finished", ""),
        ([math.nan], "diverged", "not finite"),
        ([0.0, 0.0], "error", r"shape (2,)"),
        (None, "error", "neither yielded nor returned"),
        ("zero", "error", "real numbers"),
        (([0.0], [0.0]), "error", "msbench.Answer"),
    ],
)
def test_what_a_plain_function_returns(answer, status, message):
    @solver
    def plain(view):
        return answer

    row = one(plain)
    assert row.status == status
    assert message in row.message


def test_the_last_answer_counts_though_no_checkpoint_fell_on_it():
    @solver
    def ends(view):
        yield from [[1.0]] * 1000
        yield [0.0]

    assert (one(ends).status, one(ends).steps) == ("solved", 1001)


def test_an_exception_keeps_the_trace_and_the_traceback():
    @solver
    def raises(view):
        yield from [[1.0]] * 3
        raise msbench.InputError("mine")

    results = msbench.run("cluster=inline", problem=toy, solver=raises)
    [row] = results.trials.itertuples()
    assert (row.status, row.message) == ("error", "InputError: mine")
    assert "in raises" in row.traceback
    assert list(results.traces.steps) == [1, 2, 3]


def test_another_view_type_is_unsupported():
    assert one(working_set).status == "unsupported"


def test_a_black_box_gets_its_loosest_sufficient_tol():
    @solver(restart="tol")
    def box(view, tol=1e-3):
        return [tol / 30]

    row = one(box)
    assert row.status == "solved"
    assert 3e-5 / 1.5 <= row.setting <= 3e-5


def test_a_black_box_gets_its_fewest_sufficient_iterations():
    @solver(restart="max_iter")
    def box(view, max_iter=10):
        return [float(max_iter < 300)]

    results = msbench.run("cluster=inline", problem=toy, solver=box)
    assert 300 <= results.trials.steps[0] <= 330
    assert all(a < b for a, b in pairwise(results.traces.steps))
    assert (one(box, "stop.steps=200").status, one(box, "stop.steps=200").steps) == (
        "finished",
        200,
    )


def test_restarts_share_a_budget():
    @solver(restart="tol")
    def box(view, tol=1e-3):
        time.sleep(0.1)
        return [1.0]

    results = msbench.run("cluster=inline", "stop.time=0.2", problem=toy, solver=box)
    assert list(results.trials.status) == ["timeout"]
    assert len(results.traces) <= 7


def test_a_solver_that_lies_or_edits_its_input_harms_only_itself():
    @solver
    def liar(problem: Composite):
        return Answer(problem.start(), dual=1e9 * problem.y)

    @solver(layout="columns")
    def vandal(problem: Composite):
        problem.X[:] *= 2
        yield from working_set(problem)

    limits = (*SMALL, "stop.steps=30")
    trials = inline(*limits, solver=[liar, vandal, "working_set"]).set_index("solver")
    alone = inline(*limits, "solver=working_set", "out=alone")
    assert list(trials.status) == ["finished", "finished", "solved"]
    assert trials.objective["working_set"] == alone.objective[0] < trials.objective["vandal"]


def test_stop_gap_uses_the_answers_own_dual_point():
    @solver
    def poor_dual(problem: Composite):
        for w in working_set(problem):
            yield Answer(w, dual=np.zeros(len(problem.y)))

    trials = inline(*SMALL, "stop.gap=1e-7", "stop.steps=20", solver=[poor_dual, "working_set"])
    assert list(trials.status) == ["finished", "solved"]
    assert trials.error[0] < 1e-6
    assert trials.gap[1] <= 1e-7


def test_without_a_reference_the_bound_comes_from_the_answers_and_says_so():
    from msbench_problems.formulations.lasso import lasso

    @problem
    def unreferenced(data):
        return lasso(data)

    [row] = inline(*SMALL[1:], "solver=cd", problem=unreferenced).itertuples()
    assert (row.status, row.bound) == ("solved", "answers")
    assert "own dual points" in row.message


def test_a_divergent_step_ends_as_diverged(recwarn):
    write("mine.py", ISTA)
    assert list(inline(*SMALL, "plugins=[mine.py]", "solver=ista", "solver.step=50").status) == [
        "diverged"
    ]
    assert not recwarn.list
