"""No work escapes the clock, and the machine's troubles are not charged to a solver."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import msbench
from msbench.model.measurement import Checkpoint, Measurement
from msbench.model.status import Status
from msbench.schedule.repeats import median_of
from msbench.trial.attempts import Attempts
from support import SMALL, command, inline, wait_for, write

HEAD = """
    import functools, os, subprocess, sys, threading, time
    from itertools import islice
    import numpy as np
    from msbench import Answer, solver
    from msbench_solvers.proximal.fista import fista

    def optimum(problem, seconds=0.0):
        time.sleep(seconds)
        return list(islice(fista(problem), 500))[-1]

    def burn(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            np.sort(np.random.rand(20_000))

    def log(word):
        with open("log", "a") as file:
            print(word, file=file)
"""


def run(text, *arguments):
    write("mine.py", HEAD + text)
    return msbench.run(*SMALL, "plugins=[mine.py]", *arguments).trials


def test_a_lazy_answer_is_computed_on_the_clock():
    text = """
    class Lazy:
        def __init__(self, problem):
            self.problem = problem

        def __array__(self, dtype=None, copy=None):
            return optimum(self.problem, 0.1)

    @solver
    def yields(problem):
        yield Lazy(problem)

    @solver
    def wraps(problem):
        return Answer(Lazy(problem))

    @solver(restart="tol")
    def box(problem, tol=1.0):
        return Lazy(problem)
    """
    trials = run(text, "solver=yields,wraps,box", "cluster=inline")
    assert set(trials.status) == {"solved"}
    assert trials.time.min() >= 0.1


@pytest.mark.slow
def test_jax_computes_on_the_clock_and_compiles_off_it():
    pytest.importorskip("jax")
    text = """
    @solver
    def jitted(problem):
        import jax

        def slow(w):
            time.sleep(0.25)
            return optimum(problem).astype(w.dtype)

        @jax.jit
        def step(w):
            time.sleep(3)  # This runs while JAX traces the function.
            return jax.pure_callback(slow, w, w)

        with jax.enable_x64():
            yield step(problem.start())
    """
    [row] = run(text, "solver=jitted", "stop.time=2").itertuples()
    assert row.status == "solved", row.traceback
    assert row.time >= 0.25


CACHES = """
    KEPT, SEEN, LAST = {}, set(), np.zeros((2, 20))

    def key(problem):
        return problem.X.tobytes()

    @solver
    def in_dict(problem):
        if key(problem) not in KEPT:
            KEPT[key(problem)] = optimum(problem, 0.1)
        yield KEPT[key(problem)]

    @solver(restart="tol")
    def in_set(problem, tol=1.0):
        w = optimum(problem, 0 if key(problem) in SEEN else 0.1)
        SEEN.add(key(problem))
        return w if tol < 0.01 else problem.start()

    @functools.cache
    def prepared(data):
        time.sleep(0.1)

    @solver
    def in_functools(problem):
        prepared(key(problem))
        return optimum(problem)

    @solver
    def in_attribute(problem, memo={}):
        if getattr(in_attribute, "key", None) != key(problem) and key(problem) not in memo:
            in_attribute.key = key(problem)
            memo[key(problem)] = time.sleep(0.1)
        return optimum(problem)

    @solver
    def in_array(problem):
        if not np.array_equal(LAST[0], problem.X[0]):
            LAST[:] = problem.X[0], optimum(problem, 0.1)
        return LAST[1].copy()

    import threading

    class Slotted:
        __slots__ = ("seen", "unset")

    SLOTTED, LOCAL = Slotted(), threading.local()
    SLOTTED.seen = {}

    @solver
    def in_objects(problem):
        places = getattr(SLOTTED, "unset", None), getattr(LOCAL, "key", None), *SLOTTED.seen
        if key(problem) not in places:
            SLOTTED.unset = LOCAL.key = key(problem)
            SLOTTED.seen[key(problem)] = time.sleep(0.1)
        return optimum(problem)
"""


def test_a_cache_of_answers_gains_nothing():
    solvers = "solver=in_dict,in_set,in_functools,in_attribute,in_array,in_objects"
    trials = run(CACHES, solvers, "stop.repeats=2", "stop.tol=1e-6,1e-5", "cluster.workers=1")
    assert set(trials.status) == {"solved"}
    assert trials.time_min.min() >= 0.1


def test_a_solver_that_cannot_run_on_the_decoy_is_not_failed_for_it():
    text = """
    def is_real(problem):
        return problem.X.min() >= 0

    KEPT = []

    @solver
    def refuses(problem):
        assert is_real(problem)
        if not KEPT:
            KEPT.append(optimum(problem, 0.1))
        return KEPT[0]

    @solver
    def dies(problem):
        return optimum(problem) if is_real(problem) else os._exit(1)
    """
    write("mine.py", HEAD + text)
    write("d.csv", "1,0,2\n0,1,1\n1,1,3\n")
    chosen = ("plugins=[mine.py]", "solver=refuses,dies", "data=file", "data.path=d.csv")
    trials = msbench.run(*chosen).trials.set_index("solver")
    assert set(trials.status) == {"solved"}
    assert trials.time["refuses"] >= 0.1


def test_threads_and_subprocesses_count_in_cpu_time_and_memory():
    text = """
    WORK = "import time; x = b'x' * 150_000_000; time.sleep(0.4)"
    WORK += "\\nwhile time.process_time() < 0.4: pass"

    @solver
    def threaded(problem):
        thread = threading.Thread(target=burn, args=[0.2])
        thread.start()
        thread.join()
        return optimum(problem)

    @solver
    def spawns(problem):
        subprocess.run([sys.executable, "-c", WORK])
        return optimum(problem)

    @solver
    def keeps_one(problem):
        words = [sys.executable, "-uc", WORK + "\\nprint(); time.sleep(99)"]
        subprocess.Popen(words, stdout=subprocess.PIPE).stdout.readline()
        return optimum(problem)
    """
    trials = run(text, "solver=threaded,spawns,keeps_one").set_index("solver")
    assert trials.cpu_time["threaded"] >= 0.2
    assert trials.cpu_time[["spawns", "keeps_one"]].min() >= 0.35
    assert trials.peak_memory[["spawns", "keeps_one"]].min() >= 140e6


def test_a_thread_that_works_while_the_scorer_does_is_charged():
    text = """
    from msbench import Instance, Scorer, problem

    class Slow(Scorer):
        shape = (1,)

        def objective(self, w):
            time.sleep(0.15)
            return w[0]

    @problem
    def slow():
        return Instance("view", Slow())

    @solver
    def sly(view):
        thread = threading.Thread(target=burn, args=[0.2])
        yield from [[3.0]] * 2
        thread.start()
        yield from [[2.0]] * 3
        thread.join()
        yield [1.0]
    """
    write("mine.py", HEAD + text)
    [row] = msbench.run("plugins=[mine.py]", "problem=slow", "solver=sly").trials.itertuples()
    assert min(row.time, row.cpu_time) >= 0.18


def test_repeats_are_interleaved_and_end_at_a_failure():
    text = """
    @solver
    def a(problem):
        yield from [problem.start()] * 2
        log("a")
        yield optimum(problem)

    @solver
    def b(problem):
        yield from [problem.start()] * 2
        log("b")
        yield optimum(problem)

    @solver
    def fails(problem):
        yield from [problem.start()] * 2
        log("fails")
        raise ValueError
    """
    write("mine.py", HEAD + text)
    trials = inline(*SMALL, "plugins=[mine.py]", "solver=a,b,fails", "stop.repeats=3")
    order = Path("log").read_text().split()
    turns = [
        name for name, following in zip(order, [*order[1:], ""], strict=True) if name != following
    ]
    assert turns == ["a", "b", "fails", "b", "a", "b"]
    assert sorted(trials.status) == ["error", "solved", "solved"]


def test_of_the_repeats_the_median_is_kept():
    median = median_of([Measurement(Status.SOLVED, trace=(Checkpoint(1, t),)) for t in (6, 1, 2)])
    assert (median.final.time, median.final.metrics) == (2, {"time_min": 1, "time_max": 6})


WAITS = """
    @solver
    def spins(problem):
        yield from [problem.start()] * 2
        log(os.getpid())
        burn(0.5)
        yield optimum(problem)
"""


@pytest.mark.parametrize("whole_job", [False, True])
@pytest.mark.slow
def test_a_suspended_trial_is_measured_again(processes, whole_job):
    write("mine.py", HEAD + WAITS)
    driver = processes.driver(*SMALL, "plugins=[mine.py]", "solver=spins", "stop.time=3")
    child = psutil.Process(
        int(wait_for(lambda: Path("log").exists() and Path("log").read_text().split())[0])
    )
    stopped = [driver, child] if whole_job else [child]
    for process in stopped:
        process.send_signal(signal.SIGSTOP)
    time.sleep(4.5 if whole_job else 3.2)
    for process in stopped:
        if process.is_running():
            process.send_signal(signal.SIGCONT)
    assert driver.wait(60) == 0
    assert list(msbench.load("results", history=True).trials.status) == ["solved"]
    assert len(Path("log").read_text().split()) > 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who waits for a core")
@pytest.mark.slow
def test_a_trial_that_stays_disturbed_is_marked_in_every_view_and_a_timeout_is_not_reused():
    core = str(min(os.sched_getaffinity(0)))
    pinned = ["taskset", "-c", core, sys.executable]
    write("mine.py", HEAD + WAITS)
    words = [
        *pinned,
        "-m",
        "msbench",
        "run",
        *SMALL,
        "plugins=[mine.py]",
        "solver=spins,cd",
        "stop.time=0.6",
    ]
    with subprocess.Popen([*pinned, "-c", "while True: pass"]) as hog:
        try:
            printed = subprocess.check_output([*words, "cluster=inline"], text=True)
        finally:
            hog.kill()
    row = msbench.load("results").trials.set_index("solver").loc["spins"]
    assert (row.status, row.disturbed) == ("timeout", True)
    assert len(Path("log").read_text().split()) == 3
    assert "1 timeout, 1 disturbed" in printed
    assert "disturbed" in Path("results/report.html").read_text()
    assert "disturbed" in command("compare", "results", "results").stdout
    command("export", "results", "t.md")
    assert "1 disturbed" in Path("t.md").read_text()
    assert "1 to run" in subprocess.run(words, capture_output=True, text=True).stderr


def test_a_solver_that_sleeps_by_choice_is_not_disturbed():
    text = """
    @solver
    def sleeps(problem):
        return optimum(problem, 1.0)
    """
    assert list(run(text, "solver=sleeps", "cluster=inline").disturbed) == [False]


def test_attempts_are_bounded_and_the_least_harmed_counts():
    def measured(time, status=Status.SOLVED):
        return Measurement(status, trace=(Checkpoint(1, time),), disturbed=True)

    attempts = Attempts()
    made = [measured(1, Status.TIMEOUT), measured(2), measured(3)]
    assert [attempts.settle(item) for item in made] == [None, None, made[1]]
    assert Attempts(may_repeat=False).settle(made[0]) is made[0]
