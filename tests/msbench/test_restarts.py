"""A black box gets its loosest sufficient setting and its best method, whatever else times out."""

import re

import pytest

import msbench
from support import SMALL, write

BOXES = """
    import os, time
    from itertools import islice
    from msbench import Unsupported, solver
    from msbench_solvers.proximal.fista import fista

    def answer(problem, is_good):
        return list(islice(fista(problem), 500))[-1] if is_good else problem.start()

    @solver(restart="tol")
    def narrow(problem, tol, seconds: float):
        time.sleep(seconds if tol < 1.5e-4 else 0)
        return answer(problem, tol < 6e-4)

    ALL = ["declines", "raises", "crashes", "hangs", "misses", "slow", "quick"]

    @solver(restart="tol", best_of=("method", lambda problem: ALL))
    def several(problem, tol, method: str = "best"):
        if method == "declines":
            raise Unsupported("no")
        if method == "raises":
            raise KeyError("broken")
        if method == "crashes":
            os.abort()
        time.sleep({"hangs": 1000 * (tol < 1), "slow": 0.3}.get(method, 0))
        return answer(problem, method != "misses" and tol < 0.02)
"""


@pytest.fixture(autouse=True)
def boxes():
    write("boxes.py", BOXES)


def run(*arguments):
    [row] = msbench.run(*SMALL, "plugins=[boxes.py]", *arguments).trials.itertuples()
    return row


@pytest.mark.parametrize("seconds", [0.6, 1000], ids=["returns late", "is killed"])
def test_the_search_goes_on_between_a_timeout_and_the_last_miss(seconds):
    row = run("solver=narrow", f"solver.seconds={seconds}", "stop.time=0.5")
    assert row.status == "solved"
    assert 4e-4 <= row.setting < 6e-4


@pytest.mark.slow
def test_the_fastest_method_wins_whatever_becomes_of_the_others():
    row = run("solver=several", "stop.time=2")
    assert (row.status, row.method) == ("solved", "quick")
    assert re.findall(r"its method (\w+) failed", row.message) == ["raises", "crashes"]


@pytest.mark.parametrize(
    ("method", "status"),
    [("slow", "solved"), ("misses", "finished"), ("raises", "error"), ("crashes", "crashed")],
)
def test_a_method_that_the_user_fixes_runs_alone(method, status):
    row = run("solver=several", f"solver.method={method}")
    assert (row.status, row.method) == (status, None)
