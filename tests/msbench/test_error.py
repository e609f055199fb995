"""The rule that turns an objective into an error, and what a row says about it."""

import math
from pathlib import Path

import pytest

from msbench import Bracket, ConvexScorer, Instance, problem, solver
from msbench.trial.error import (
    LOOSE_BOUND,
    RELATIVE_TO_START,
    UNPROVEN_MISS,
    ErrorRule,
    WrongCertificate,
)
from support import inline


@pytest.mark.parametrize(
    ("objective", "optimum", "null", "expected"),
    [
        (11, 10, 1e12, 0.1),
        (11, 10, 100, 0.1),
        (11, 10, 12, 0.5),
        (-9, -10, 1e12, 0.1),
        (2e-30, 1e-30, 1, 1),
        (6, 5, 5, 0.2),
        (5, 5, 5, 0),
        (1, 0, 1000, 1e-3),
        (0, 0, 0, 0),
        (1, 0, 0, math.inf),
    ],
)
def test_the_scale_of_the_error(objective, optimum, null, expected):
    error = ErrorRule(1e-6, null).error(objective, Bracket(optimum, optimum))
    assert error == pytest.approx(expected)


def test_a_bound_of_zero_does_not_make_the_optimum_zero():
    rule = ErrorRule(1e-6, null_objective=1.0, negligible=1e-20)
    assert rule.error(1e-9, Bracket(0.0, 1e-9)) == math.inf
    assert rule.error(1e-9, Bracket(0.0, 1e-21)) == pytest.approx(1e-9)


def test_a_gap_within_rounding_is_none_but_only_up_to_the_target():
    rule, optimum = ErrorRule(1e-6, null_objective=1.01, rounding=1e-3), Bracket(1.0, 1.0)
    assert rule.error(1 + 9e-7, optimum) == 0
    assert rule.error(1 + 2e-6, optimum) == pytest.approx(2e-4)


def test_a_bound_above_the_objective_is_never_a_success():
    with pytest.raises(WrongCertificate, match="certificate is wrong"):
        ErrorRule(1e-6, null_objective=2.0).error(1.0, Bracket(1.1, 1.0))
    assert ErrorRule(1e-6, null_objective=1e15).error(1.0, Bracket(1.1, 1.0)) > 0.09


class Shifted(ConvexScorer):
    """optimum + |w|, with a given lower bound. Refining an answer near 0 may find a better one."""

    shape = (1,)

    def __init__(self, optimum, bound, refined):
        self._optimum, self._bound, self._refined = optimum, bound, refined

    def objective(self, w):
        return self._optimum + abs(w[0])

    def lower_bound(self, answer):
        return self._bound

    def null_objective(self):
        return self._optimum + 1

    def refine(self, answer):
        return Bracket(self._refined if abs(answer.w[0]) < 1e-3 else self._bound)


@solver
def exact(view):
    yield [0.0]


def row_of(answer, optimum, bound, refined=-math.inf, references=("exact",)):
    """How a solver fares that halves its way down to `answer`."""

    @problem(reference=list(references))
    def shifted():
        return Instance("view", Shifted(optimum, bound, refined))

    @solver
    def halving(view):
        yield from ([max(answer, 0.5**k)] for k in range(80))

    [row] = inline(problem=shifted, solver=halving, plugins=[exact]).itertuples()
    return row


def test_the_row_says_when_its_error_is_relative_to_the_start():
    row = row_of(1e-7, optimum=0.0, bound=0.0)
    assert (row.status, row.message) == ("solved", RELATIVE_TO_START)
    assert row.error == row.objective


def test_a_weak_bound_of_zero_solves_nothing():
    row = row_of(0.0, optimum=1e-9, bound=0.0)
    assert (row.status, row.message) == ("finished", UNPROVEN_MISS)


@pytest.mark.parametrize(("answer", "message"), [(0.0, UNPROVEN_MISS), (0.01, LOOSE_BOUND)])
def test_a_miss_is_put_on_the_bound_only_if_nothing_better_is_known(answer, message):
    row = row_of(answer, optimum=1.0, bound=0.9)
    assert (row.status, row.bound, row.message) == ("finished", "answers", message)
    assert (row.lower_bound, row.upper_bound) == (0.9, 1.0)


def test_a_miss_against_a_tight_bound_needs_no_remark():
    row = row_of(0.01, optimum=1.0, bound=1.0)
    assert (row.status, row.bound, row.message) == ("finished", "reference", "")


@pytest.mark.parametrize("bound", [0.9, 1 + 5e-8])
def test_a_reference_is_stopped_when_its_gap_stays(bound):
    """The second bound is above the optimum, by as much as cancellation may explain."""

    @solver
    def endless(view):
        for _ in range(100_000):
            yield [0.0]
        Path("never stopped").touch()

    @problem(reference="endless")
    def shifted():
        return Instance("view", Shifted(1.0, bound, bound))

    [row] = inline(problem=shifted, solver=exact, plugins=[endless]).itertuples()
    assert row.lower_bound == bound
    assert not Path("never stopped").exists()


@pytest.mark.parametrize(("references", "source"), [(["exact"], "reference"), ([], "answers")])
def test_refinement_mends_a_weak_bound(references, source):
    row = row_of(0.0, optimum=1.0, bound=0.9, refined=1.0, references=references)
    assert (row.status, row.bound, row.lower_bound) == ("solved", source, 1.0)
