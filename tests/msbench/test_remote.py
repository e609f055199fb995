"""Sweeps on `dask scheduler` and `dask worker` processes, and every way that they can break."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, Security

import msbench
from clusters import Dask, assert_whole, gated_sweep, held, release
from support import SMALL, alive, command, wait_for, write

slow = pytest.mark.slow
needs_mounts = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() or subprocess.call(["unshare", "-m", "true"]),
    reason="needs a mount namespace",
)


@pytest.fixture
def dask(processes):
    return Dask(processes)


def with_mount(folder, options="size=64m"):
    """A command prefix under which `folder` is a new, empty file system."""
    script = f'mount -t tmpfs -o {options} none "$0" && exec "$@"'
    return "unshare", "-m", "sh", "-c", script, Path(folder).absolute()


@needs_mounts
@slow
def test_plugins_helpers_and_data_reach_a_late_worker_that_shares_no_files(dask, processes):
    write("private/tools/rate.py", "import numba\nrate = numba.njit(cache=True)(lambda: 1.0)")
    write(
        "private/mine.py",
        """
        import os
        from msbench import solver
        from tools.rate import rate

        @solver
        def mine(problem):
            assert not os.path.exists(__file__)
            w, size = problem.start(), rate() / problem.lipschitz()
            while True:
                yield (w := problem.prox(w - size * problem.gradient(w), size))
    """,
    )
    X = np.random.default_rng(0).standard_normal((60_000, 20))  # Several chunks.
    np.savez("private/d.npz", X=X, y=X[:, 0])
    chosen = ("plugins=[private/mine.py]", "solver=mine", "data=file", "data.path=private/d.npz")
    driver = processes.driver(*dask.arguments, *chosen, "seed=range(3)")
    assert "waiting for a worker" in driver.stderr.readline() + driver.stderr.readline()
    dask.add_worker(prefix=with_mount("private"))
    assert driver.wait(90) == 0
    assert list(msbench.load("results").trials.status) == ["solved"] * 3
    assert not list(Path().glob("worker-*/**/d.npz"))


@slow
def test_an_existing_client_with_many_threads_runs_one_trial_a_core(dask):
    @msbench.solver
    def reports(problem):
        import time

        time.sleep(0.3)
        print(os.getpid())
        return problem.start()

    dask.add_worker(threads=2 * os.cpu_count())
    keys = {
        "tls_ca_file": str(dask.cert),
        "tls_client_cert": str(dask.cert),
        "tls_client_key": str(dask.key),
    }
    with Client(dask.address, security=Security(True, **keys)) as client:
        trials = msbench.run(*SMALL, "seed=range(12)", solver=reports, cluster=client).trials
        assert client.submit(abs, -1).result() == 1
    assert set(trials.status) == {"finished"}
    assert len({output.split()[0] for output in trials.output}) <= os.cpu_count()
    wait_for(lambda: not dask.workers[0].children())


@slow
def test_a_client_without_the_credentials_is_refused(dask):
    other = Security.temporary()
    forged = write("forged.pem", other.tls_client_cert + other.tls_client_key)
    for keys in ((), (f"cluster.tls_ca_file={dask.cert}", f"cluster.tls_cert={forged}")):
        done = command("run", *SMALL, "cluster=remote", f"cluster.address={dask.address}", *keys)
        assert done.returncode == 2
        assert "cannot connect" in done.stderr
        assert "Traceback" not in done.stderr


@slow
def test_a_worker_with_other_libraries_is_refused_with_the_difference(dask):
    write("site/scipy-0.1.dist-info/METADATA", "Name: scipy\nVersion: 0.1\n")
    path = os.pathsep.join([str(Path("site").absolute()), os.environ.get("PYTHONPATH", "")])
    dask.add_worker(PYTHONPATH=path)
    done = command("run", *SMALL, *dask.arguments)
    assert done.returncode == 2
    assert "scipy is 0.1 there and 1." in done.stderr
    assert not msbench.load("results").ids


@pytest.mark.parametrize("lost", [1, pytest.param(2, marks=slow)])
def test_workers_killed_in_mid_trial(dask, processes, lost):
    workers = [dask.add_worker(), dask.add_worker()]
    driver = processes.driver(*dask.arguments, *gated_sweep())
    children = held(min(2, os.cpu_count()))
    for worker in workers[:lost]:
        worker.kill()
    wait_for(lambda: sum(not alive(child) for child in children) >= lost)
    release()
    dask.add_worker()
    assert driver.wait(90) == 0
    assert_whole()


@slow
def test_the_scheduler_is_lost(dask, processes):
    dask.add_worker()
    driver = processes.driver(*dask.arguments, *gated_sweep())
    [child] = held()
    dask.scheduler.kill()
    assert "the same command resumes" in driver.communicate(timeout=120)[1]
    wait_for(lambda: not alive(child))
    release()
    dask.start_scheduler()
    dask.add_worker()
    assert command("run", *dask.arguments, *gated_sweep()).returncode == 0
    assert_whole()


@slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_driver_ends_and_the_cluster_lives_on(dask, processes, ending):
    worker = dask.add_worker()
    driver = processes.driver(*dask.arguments, *gated_sweep())
    held()
    driver.send_signal(ending)
    driver.wait(20)
    wait_for(lambda: not any(map(alive, worker.children())), seconds=20)
    release()
    assert command("run", *dask.arguments, *gated_sweep()).returncode == 0
    assert_whole()


@slow
def test_a_second_driver_a_reader_and_a_child_killed_from_outside(processes):
    driver = processes.driver(*gated_sweep(), "cluster.workers=1")
    [child] = held()
    second = command("run", *gated_sweep())
    assert second.returncode == 2
    assert "another sweep is writing" in second.stderr
    assert command("status", "results").stdout.startswith("running")
    assert command("export", "results", "so_far.csv").returncode == 0
    child.kill()
    release()
    assert driver.wait(90) == 0
    assert_whole()
    assert command("status", "results").stdout.startswith("complete")


@slow
@needs_mounts
def test_a_full_disk():
    Path("small").mkdir()
    run = f"{sys.executable} -m msbench run {' '.join(SMALL)} solver=fista 'seed=range(300)'"
    run += " out=small"
    script = f"{run}; echo status $?; mount -o remount,size=64m small; {run} && cp -r small results"
    done = subprocess.run(
        [*with_mount("small", "size=400k"), "sh", "-c", script], capture_output=True, text=True
    )
    assert "status 2" in done.stdout
    assert "disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    assert done.stderr.count(" 0 already stored") == 1
    assert list(msbench.load("results", history=True).trials.status) == ["solved"] * 300


@slow
def test_an_instance_and_its_bound_are_made_once_though_two_workers_share_it():
    write(
        "counted.py",
        """
        import time
        from msbench import data, problem, solver
        from msbench_problems import Dataset
        from msbench_problems.formulations.lasso import lasso
        from msbench_solvers.proximal.fista import fista

        def log(word):
            with open("calls", "a") as file:
                print(word, file=file)

        @data
        def costly():
            log("data")
            time.sleep(0.6)
            return Dataset([[1], [2]], [1, 1])

        @solver
        def certifies(problem):
            log("reference")
            yield from fista(problem)

        @problem(reference="certifies")
        def watched(data):
            log("problem")
            return lasso(data)

        @solver
        def dawdles(problem):
            time.sleep(0.5)
            yield from fista(problem)
    """,
    )
    chosen = ("plugins=[counted.py]", "problem=watched", "data=costly", "solver=dawdles")
    assert set(msbench.run(*chosen, "seed=range(6)", "cluster.workers=2").trials.status) == {
        "solved"
    }
    assert sorted(Path("calls").read_text().split()) == ["data", "problem", "problem", "reference"]


@slow
def test_one_trial_can_be_shown_and_debugged_from_another_folder():
    write("d.csv", "a,y\n1,2\n")
    write(
        "mine.py",
        """
        from msbench import solver

        @solver
        def fails(problem, level: int = 1):
            print("said this")
            secret = 40 + level
            raise ValueError("no good")
    """,
    )
    command(
        "run", "plugins=[mine.py]", "data=file", "data.path=d.csv", "solver=fails", "solver.level=2"
    )
    assert "trial 1: fails on lasso, error" in command("status", "results").stdout
    shown = command("show", "results", "1").stdout
    assert "said this" in shown
    assert 'raise ValueError("no good")' in shown
    debugged = command("debug", ".", "1", cwd="results", input="p secret\nq\n")
    assert "(Pdb) 42" in debugged.stdout
    assert command("show", "results", "7").returncode == 2


@needs_mounts
@slow
def test_a_worker_with_no_room_for_a_file_is_refused_with_the_cause(dask, processes):
    X = np.random.default_rng(0).standard_normal((20_000, 20))
    Path("private").mkdir()
    np.savez("private/d.npz", X=X, y=X[:, 0])
    # It cannot see the file, and its own folder is too small for a copy.
    small = ("sh", "-c", 'mount -t tmpfs -o size=1m none "$PWD" && cd "$PWD" && exec "$@"', "sh")
    dask.add_worker(prefix=(*with_mount("private"), *small))
    chosen = "data=file", "data.path=private/d.npz", "solver=fista", "seed=range(3)"
    driver = processes.driver(*dask.arguments, *chosen)
    assert "No space left" in driver.communicate(timeout=90)[1]
    assert driver.returncode == 2
