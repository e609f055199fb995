"""Short runs on large data take their times from a run that no scoring interrupts."""

import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import msbench
from msbench import Instance, problem, solver
from support import Distance

STEPS, PAUSE = 200, 0.7
LARGE = np.ones((1000, 100))


def log(text):
    with open("log", "a") as file:
        file.write(text)


def logged_runs():
    return [line.split() for line in Path("log").read_text().split("\n")[1:]]


class Logged(Distance):
    def objective(self, w):
        log("score ")
        return super().objective(w)


def sweep(view, last_run, *arguments):
    """Run a trial whose unscored run is `last_run`.

    That follows the warm-up and the scored run. A busy machine has the last two done again.
    """

    @problem
    def logged():
        return Instance(view, Logged())

    @solver
    def descending(view):
        log("\n")
        for answer in last_run() if len(logged_runs()) in (3, 5, 7) else steady():
            log("step ")
            yield answer

    results = msbench.run("cluster=inline", *arguments, problem=logged, solver=descending)
    return results, logged_runs()


def steady(pause=0.0):
    for step in count(1):
        if step == 10:
            time.sleep(pause)
        yield [1 / step if step < STEPS else 0.0]


@pytest.mark.parametrize("view", [LARGE, {"X": sp.csr_array(LARGE)}], ids=["dense", "sparse"])
@pytest.mark.parametrize(("steps", "status"), [(1000, "solved"), (150, "finished")])
def test_the_times_are_those_of_a_run_without_scoring(view, steps, status):
    results, runs = sweep(view, lambda: steady(PAUSE), f"stop.steps={steps}")
    [row], trace = results.trials.itertuples(), results.traces
    assert runs[-1] == ["step"] * row.steps + ["score"]
    assert row.status == status and row.time >= PAUSE
    assert ((trace.time >= PAUSE) == (trace.steps >= 10)).all()
    early = trace[trace.steps < STEPS]
    np.testing.assert_allclose(early.objective, 1 + 1 / early.steps)


def test_small_data_is_run_once():
    _, runs = sweep(np.ones(100), steady)
    assert all(run[:2] == ["step", "score"] for run in runs[1:])


def other_answers():
    return ([w + 1] for [w] in steady(PAUSE))


def ends_early():
    time.sleep(PAUSE)
    yield [0.0]


@pytest.mark.parametrize(
    ("last_run", "limit"), [(other_answers, 60), (ends_early, 60), (lambda: steady(PAUSE), 0.6)]
)
def test_a_second_run_that_ends_otherwise_does_not_count(last_run, limit):
    results, runs = sweep(LARGE, last_run, f"stop.time={limit}")
    [row] = results.trials.itertuples()
    assert runs[2][:2] != ["step", "score"]
    assert (row.status, row.objective) == ("solved", 1.0) and row.time < PAUSE
