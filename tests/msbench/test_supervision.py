"""Real Dask clusters, and solvers that take their process down."""

import os
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import msbench
from support import SMALL, alive, command, inline, wait_for, write

HOSTILE = """
    import ctypes, os, sys, time
    import numba, numpy as np
    from msbench import solver

    def a_few(problem):
        yield from [problem.start()] * 4

    @numba.njit
    def spin(x):
        while x[0] == 0:
            x[1] += 1

    @solver
    def segfaults(problem):
        yield from a_few(problem)
        print("last words")
        ctypes.string_at(0)

    @solver
    def exits(problem):
        os._exit(3)

    @solver
    def quits(problem):
        sys.exit("enough")

    @solver
    def spins(problem):
        yield from a_few(problem)
        spin(np.zeros(2))

    @solver
    def never_starts(problem):
        time.sleep(1000)

    @solver
    def hogs(problem):
        yield from a_few(problem)
        kept = [np.ones(10**7) for _ in range(8)]
        time.sleep(1000)

    @solver
    def chatters(problem):
        print("x" * 30_000_000, "end")
        return problem.start()
"""


def test_every_fault_is_one_row_and_the_sweep_goes_on():
    expected = {
        "segfaults": "crashed",
        "exits": "crashed",
        "quits": "error",
        "spins": "timeout",
        "never_starts": "timeout",
        "hogs": "out_of_memory",
        "chatters": "finished",
        "cd": "solved",
    }
    write("hostile.py", HOSTILE)
    limits = ("stop.time=2", "stop.warmup=2", "stop.memory=200MB")
    done = command("run", *SMALL, *limits, "plugins=[hostile.py]", f"solver={','.join(expected)}")
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    results = msbench.load("results")
    trials = results.trials.set_index("solver")
    assert trials.status.to_dict() == expected
    assert "SIGSEGV" in trials.message["segfaults"]
    assert "last words" in trials.output["segfaults"]
    assert "in segfaults" in trials.traceback["segfaults"]
    assert "status 3" in trials.message["exits"]
    assert "warm-up" in trials.message["never_starts"]
    assert 2 < trials.time["spins"] < 4
    assert trials.output["chatters"].endswith("x end\n")
    assert len(trials.output["chatters"]) <= 20_000
    kept = results.traces.groupby("solver").size()
    assert list(kept[["segfaults", "spins", "hogs"]]) == [4, 4, 4]


def test_a_reference_that_crashes_fails_no_trial():
    write(
        "hostile.py",
        HOSTILE
        + """
    from msbench import problem
    from msbench_problems.formulations.lasso import lasso

    @problem(reference="exits")
    def risky(data):
        return lasso(data)
    """,
    )
    trials = msbench.run(*SMALL[1:], "problem=risky", "solver=cd", "plugins=[hostile.py]").trials
    assert (list(trials.status), list(trials.bound)) == (["solved"], ["answers"])


@pytest.mark.slow
def test_first_calls_and_late_compilation_are_on_no_clock():
    write(
        "cold.py",
        """
        import time
        import numba
        from msbench import solver
        from msbench_solvers.proximal.fista import fista

        called = []

        @solver
        def sleepy(problem):
            if not called:
                called.append(time.sleep(1))
            yield from fista(problem)

        def slowly_typed():
            pass

        @numba.extending.overload(slowly_typed)
        def _():
            time.sleep(2.5)
            return lambda: None

        @numba.njit
        def late_kernel():
            slowly_typed()

        @solver
        def late(problem):
            yield from [problem.start()] * 5
            late_kernel()
            yield from fista(problem)
    """,
    )
    chosen = ("plugins=[cold.py]", "solver=sleepy,late", "seed=range(4)", "stop.time=0.9")
    assert set(msbench.run(*SMALL, *chosen).trials.status) == {"solved"}


def test_children_have_one_thread_and_no_malloc_tuning(monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    @msbench.solver
    def reports(problem):
        import numba
        import threadpoolctl

        pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        print(pools, numba.config.NUMBA_NUM_THREADS, os.environ.get("MALLOC_TRIM_THRESHOLD_"))
        return problem.start()

    assert msbench.run(*SMALL, solver=reports).trials.output[0].startswith("{1} 1 None")


def test_numbers_depend_on_neither_workers_nor_order():
    sweep = ("problem=lasso,svm", "data=gaussian,sparse_text", "data.n=80", "data.p=60", "seed=0,1")
    sweep += ("solver.method=default",)  # Which method is the best depends on times.
    columns = ["problem", "data", "solver", "seed", "status", "steps", "objective", "lower_bound"]
    runs = [
        inline(*sweep, "solver=cd,dual_cd,sklearn", "out=a"),
        msbench.run(*sweep, "solver=sklearn,dual_cd,cd", "cluster.workers=2", "out=b").trials,
    ]
    first, second = (run[columns].sort_values(columns[:4], ignore_index=True) for run in runs)
    assert first.equals(second)
    assert first.query("status == 'solved'").lower_bound.nunique() == 8


@pytest.fixture
def stuck_sweep():
    """A driver with one trial stored, and another in an endless compiled loop."""
    write(
        "stuck.py",
        HOSTILE
        + """
    @solver
    def stuck(problem):
        yield from a_few(problem)
        spin(np.ones(2))
        open("started", "w").close()
        spin(np.zeros(2))
    """,
    )
    arguments = ["run", *SMALL, "plugins=[stuck.py]", "solver=cd,stuck", "cluster.workers=1"]
    with psutil.Popen(
        [sys.executable, "-m", "msbench", *arguments], stderr=subprocess.PIPE, text=True
    ) as driver:
        try:
            wait_for(lambda: Path("started").exists() and len(msbench.load("results").ids) == 1)
            yield driver
        finally:
            if driver.poll() is None:
                driver.kill()


def test_the_cluster_listens_on_loopback_and_refuses_strangers(stuck_sweep):
    listening = [c.laddr for c in stuck_sweep.net_connections() if c.status == "LISTEN"]
    assert listening
    assert {address.ip for address in listening} == {"127.0.0.1"}
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    encrypted = 0
    for address in listening:
        with socket.create_connection(address, timeout=10) as plain:
            plain.sendall(b"GET /json/identity.json HTTP/1.0\r\n\r\n")
            try:
                reply = plain.recv(100)
            except ConnectionError:
                reply = b""
        if reply.startswith(b"HTTP"):
            assert b" 404 " in reply
            continue
        encrypted += 1
        with (
            pytest.raises(OSError),
            anonymous.wrap_socket(socket.create_connection(address, 10)) as tls,
        ):
            if not tls.recv(1):
                raise ConnectionAbortedError
    assert encrypted == 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_driver(stuck_sweep, ending):
    children = stuck_sweep.children(recursive=True)
    assert children
    stuck_sweep.send_signal(ending)
    _, errors = stuck_sweep.communicate(timeout=30)
    wait_for(lambda: not any(map(alive, children)))
    assert list(msbench.load("results").trials.solver) == ["cd"]
    if ending == signal.SIGINT:
        assert "the same command resumes" in errors
        assert "Traceback" not in errors


@pytest.mark.slow
def test_leftovers_of_a_solver_cost_no_other_result():
    write(
        "untidy.py",
        """
        import os, threading, time
        from msbench import solver
        from msbench_solvers.coordinate.working_set import working_set

        @solver(restart="tol")
        def dies_between_decades(problem, tol=1.0):
            if 0.1 < tol < 1:
                os._exit(1)
            steps = working_set(problem)
            return problem.start() if tol == 1 else [next(steps) for _ in range(9)][-1]

        @solver
        def never_closes(problem):
            try:
                yield from working_set(problem)
            finally:
                time.sleep(1000)

        @solver
        def leaves_a_thread(problem):
            threading.Thread(target=lambda: any(False for _ in iter(int, 1)), daemon=True).start()
            return problem.start()

        @solver
        def needs_quiet(problem):
            assert threading.active_count() == 1
            yield from working_set(problem)
    """,
    )
    solvers = "solver=dies_between_decades,never_closes,leaves_a_thread,needs_quiet"
    trials = msbench.run(
        *SMALL, "plugins=[untidy.py]", solvers, "stop.time=1", "stop.warmup=5", "cluster.workers=1"
    ).trials
    assert list(trials.status) == ["solved", "timeout", "finished", "solved"]


@pytest.mark.skipif(psutil.cpu_count(logical=False) < 2, reason="needs two cores")
@pytest.mark.slow
def test_threads_are_granted_and_recorded():
    @msbench.solver
    def reports(problem):
        import threadpoolctl

        print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
        return problem.start()

    trials = msbench.run(*SMALL, "threads=1,2", solver=reports).trials
    assert list(trials.threads) == [1, 2]
    assert [output.split()[0] for output in trials.output] == ["{1}", "{2}"]
    with pytest.raises(msbench.InputError, match="cores"):
        msbench.run(*SMALL, "threads=4096", solver=reports)
