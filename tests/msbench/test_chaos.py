"""Sweeps on workers that die, freeze, come and go."""

import random
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import msbench
from clusters import Dask, assert_whole, gated_sweep, held, release
from msbench.schedule.clusters.scheduler import LOOPBACK
from support import SMALL, wait_for, write

pytestmark = pytest.mark.slow
OVERSUBSCRIBE = "cluster.oversubscribe=true"
NAMES_ITSELF = """
    import os, time
    from msbench import solver

    @solver
    def waits(problem, k: int = 0, seconds: float = 0.1):
        time.sleep(seconds)
        print(k, os.getpid())
        return problem.start()
"""


def waiting_sweep(trials, seconds):
    write("waits.py", NAMES_ITSELF)
    grid = f"solver.k=range({trials})", f"solver.seconds={seconds}", "seed=0"
    return (*SMALL, "plugins=[waits.py]", "solver=waits", *grid)


def assert_each_has_its_own_row(count):
    trials = msbench.load("results", history=True).trials
    assert sorted(trials["solver.k"]) == list(range(count))
    assert set(trials.status) == {"finished"}
    assert [int(output.split()[0]) for output in trials.output] == list(trials["solver.k"])


@pytest.mark.parametrize("seed", [0, 1])
def test_workers_that_are_killed_and_frozen_at_random_lose_and_double_nothing(processes, seed):
    dask, chance = Dask(processes), random.Random(seed)
    running, frozen = [dask.add_worker(threads=2) for _ in range(3)], []
    driver = processes.driver(*dask.arguments, OVERSUBSCRIBE, *waiting_sweep(1200, 0.1))
    wait_for(lambda: Path("results/results.sqlite").exists() and msbench.load("results").ids)
    for fault in chance.sample(["kill", "freeze"] * 3, k=6):
        time.sleep(chance.uniform(1, 3))
        victim = running.pop(chance.randrange(len(running)))
        if fault == "kill":
            victim.kill()
        else:
            victim.suspend()
            frozen.append(victim)
        running.append(dask.add_worker(threads=2))
    frozen[0].resume()  # The others never wake.
    assert driver.wait(300) == 0
    assert_each_has_its_own_row(1200)


def test_a_frozen_worker_does_not_hold_up_the_end(processes):
    dask = Dask(processes)
    frozen = dask.add_worker()
    driver = processes.driver(*dask.arguments, OVERSUBSCRIBE, *gated_sweep())
    held()
    frozen.suspend()
    release()
    dask.add_worker()
    assert driver.wait(120) == 0  # Dask itself gives up on a worker after five minutes.
    assert_whole()


def test_oversubscription_gives_each_thread_a_slot(processes):
    dask = Dask(processes)
    dask.add_worker(threads=12)
    trials = msbench.run(*dask.arguments, OVERSUBSCRIBE, *waiting_sweep(48, 0.5)).trials
    assert len({output.split()[1] for output in trials.output}) == 12


def test_a_trial_that_takes_its_workers_down_is_blamed_in_the_end(processes):
    write(
        "deadly.py",
        """
        import psutil, time
        from msbench import solver

        @solver
        def deadly(problem):
            psutil.Process().parent().parent().kill()
            time.sleep(60)
        """,
    )
    dask = Dask(processes)
    driver = processes.driver(*dask.arguments, *SMALL, "plugins=[deadly.py]", "solver=deadly")
    for _ in range(5):
        dask.add_worker().wait(90)
    assert driver.wait(60) == 1
    assert list(msbench.load("results").trials.message) == ["its worker was lost 5 times"]


def test_an_adaptive_cluster_scales_up_from_nothing_and_down_again():
    options = {
        "host": "127.0.0.1", "protocol": "tls://", "security": True, "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": LOOPBACK},
        "worker_dashboard_address": LOOPBACK,
    }  # fmt: skip
    with LocalCluster(0, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=2, interval="500ms")
        trials = msbench.run(*waiting_sweep(120, 0.2), OVERSUBSCRIBE, cluster=client).trials
        assert len({output.split()[1] for output in trials.output}) >= 2
        wait_for(lambda: not client.nthreads())
    assert_each_has_its_own_row(120)
