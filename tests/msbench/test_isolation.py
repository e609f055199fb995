"""No trial changes another, and no crash beside a trial fails it."""

import gc
import os
import sys
import warnings
from pathlib import Path

import psutil

import msbench
from msbench.identity.resources import cores
from support import SMALL, alive, inline, write

SOLVERS = """
    import gc, io, os, subprocess, sys, warnings
    import numpy as np, threadpoolctl
    from msbench import solver
    from msbench_solvers.proximal.fista import fista

    def settings():
        pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        return repr([
            gc.isenabled(), os.getcwd(), os.environ.get("LEFT"), warnings.filters[0], np.geterr(),
            type(sys.stdout), pools, sys.getrecursionlimit(),
        ])

    @solver
    def untidy(problem, folder: str = "", makes_a_mess: bool = True):
        if not makes_a_mess:
            raise ValueError(settings())
        threadpoolctl.threadpool_limits(2)
        gc.disable()
        os.chdir("/")
        os.environ["LEFT"] = "behind"
        warnings.simplefilter("error")
        np.seterr(all="raise")
        sys.stdout = io.StringIO()
        sys.setrecursionlimit(500)
        if folder:
            np.linalg.norm = lambda *_, **__: 1.0
            stray = subprocess.Popen(["sleep", "999"], start_new_session=True)
            open(f"{folder}/stray-{stray.pid}", "w").close()
        return problem.start()

    @solver
    def witness(problem):
        raise ValueError(settings() if np.linalg.norm([3, 4]) == 5 else "NumPy was patched")
"""


def test_nothing_that_a_solver_leaves_reaches_the_next_trial():
    write("mine.py", SOLVERS)
    solvers = [
        {"name": "untidy", "makes_a_mess": [True, False]},
        {"name": "untidy", "folder": os.getcwd()},
        "witness",
    ]
    chosen = (*SMALL, "plugins=[mine.py]", "cluster.workers=1")
    trials = msbench.run(*chosen, solver=solvers).trials
    [clean] = msbench.run(*chosen, "solver=witness", "out=alone").trials.message
    assert list(trials.message) == ["", clean, "", clean]
    strays = [int(path.name.removeprefix("stray-")) for path in Path().glob("stray-*")]
    assert strays
    assert not any(psutil.pid_exists(pid) and alive(psutil.Process(pid)) for pid in strays)


def test_an_inline_sweep_leaves_its_caller_as_it_was():
    def settings():
        return gc.isenabled(), os.getcwd(), dict(os.environ), warnings.filters[:], sys.stdout

    write("mine.py", SOLVERS)
    inline(*SMALL, "solver=cd")  # Loading plugins sets a variable for numba.
    before = settings()
    assert list(inline(*SMALL, "plugins=[mine.py]", "solver=untidy").status) == ["finished"]
    assert settings() == before


def test_a_crash_in_the_unscored_run_fails_nothing():
    write(
        "mine.py",
        """
        import os
        from msbench import solver
        from msbench_solvers.coordinate.working_set import working_set

        def third_call(name):
            with open(name, "a+") as file:
                file.write("x")
                return file.tell() % 3 == 0

        @solver
        def dies(problem):
            yield from working_set(problem) if not third_call("dies") else os._exit(1)

        @solver
        def raises(problem):
            yield from working_set(problem) if not third_call("raises") else 1 / 0
        """,
    )
    # With more threads at work than cores, a disturbed trial is not measured again.
    crowded = "cluster.workers=2", f"threads={cores()}"
    with warnings.catch_warnings(action="ignore"):
        results = msbench.run(
            "data.n=400",
            "data.p=200",
            "problem=lasso",
            "plugins=[mine.py]",
            "solver=dies,raises",
            crowded,
        )
    assert set(results.trials.status) == {"solved"}
    assert Path("dies").read_text() == Path("raises").read_text() == "xxx"


def test_a_reference_that_crashes_leaves_its_fallbacks():
    write(
        "mine.py",
        """
        import os
        from msbench import problem, solver
        from msbench_problems.formulations.lasso import lasso

        @solver
        def exits(problem):
            os._exit(3)

        @problem(reference=["exits", "fista"])
        def risky(data):
            return lasso(data)
        """,
    )
    trials = msbench.run(*SMALL[1:], "plugins=[mine.py]", "problem=risky", "solver=cd").trials
    assert (list(trials.status), list(trials.bound)) == (["solved"], ["reference"])
