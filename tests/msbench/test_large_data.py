"""Large data is held twice: once for the scorer, and once for the solver that runs."""

import tracemalloc

import pytest

import msbench
from support import inline, write

SIZE = 64_000_000
LARGE = ("problem=lasso", "data=gaussian", "data.p=1000", "seed=0")
PLUGINS = """
    import psutil
    from msbench import solver

    def spoil(problem):
        others = set(psutil.Process().parent().children()) - {psutil.Process()}
        print(problem.X[0, 0], max((p.memory_info().rss for p in others), default=0))
        problem.X[:] = 0.0
        return problem.start()

    @solver(layout="columns")
    def by_columns(problem):
        return spoil(problem)

    @solver(layout="rows")
    def by_rows(problem):
        return spoil(problem)
"""
BOTH = ("plugins=[spoilers.py]", "solver=by_columns,by_rows", "problem.lam_ratio=0.9,0.8")


@pytest.mark.parametrize("option", ["problem.intercept=false", "data.standardize=true"])
def test_the_peak_is_under_two_and_a_half_times_the_data(option):
    write("spoilers.py", PLUGINS)
    inline("problem=lasso", *BOTH)  # Imports and compilation come first.
    tracemalloc.start()
    try:
        inline(*LARGE, "data.n=8000", *BOTH, option)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 2 * SIZE < peak < 2.5 * SIZE


@pytest.mark.slow
def test_each_run_gets_its_own_copy_and_an_idle_solver_holds_none():
    write("spoilers.py", PLUGINS)
    idle, first_entries = {}, set()
    for rows in (8000, 24000):
        trials = msbench.run(*LARGE, *BOTH, f"data.n={rows}", "cluster.workers=1").trials
        printed = [output.split()[-2:] for output in trials.output]
        first_entries.add(len({entry for entry, _ in printed}))
        idle[rows] = max(int(memory) for _, memory in printed)
    assert first_entries == {1}
    assert idle[24000] - idle[8000] < SIZE / 2
