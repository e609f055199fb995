"""A scratch repository whose solver can be slowed down in its code, and a load for the machine."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

SOLVER = """
from msbench import solver

@solver
def descent(problem, slowdown={slowdown}):
    w, owed = problem.start(), 0.0
    size = 1 / (problem.X.shape[0] ** 0.5 + problem.X.shape[1] ** 0.5) ** 2 / 1.1
    while True:
        owed += 1 + slowdown
        while owed >= 1:
            following, owed = problem.prox(w - size * problem.gradient(w), size), owed - 1
        w = following
        yield w
"""
EXPERIMENT = """
plugins: [solver.py]
solver: descent
problem: {name: lasso, lam_ratio: [0.04, 0.025]}
data: {name: gaussian, n: 300, p: [800, 1000, 1200]}
"""
BURSTS = """
import random, time, numpy
numbers, end = numpy.ones(4_000_000), time.monotonic() + 7200
while time.monotonic() < end:
    burst = time.monotonic() + random.uniform(0.05, 2)
    while time.monotonic() < burst:
        numbers.sum()
    time.sleep(random.uniform(0.05, 2))
"""


def run(folder, *words, **variables):
    """Run a Python module as a command, and give what it has printed."""
    done = subprocess.run(
        [sys.executable, "-m", *words],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode > 1:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def git(folder, *words):
    identity = "-c", "user.name=tool", "-c", "user.email=tool@example.org"
    return subprocess.check_output(["git", *identity, *words], cwd=folder, text=True).strip()


def start_repository(folder):
    git(folder, "init", "-q", "-b", "main")
    (folder / "experiment.yaml").write_text(EXPERIMENT)


def commit(folder, slowdown, title):
    """Commit a solver that repeats this share of its steps, and give the commit's hash."""
    (folder / "solver.py").write_text(SOLVER.format(slowdown=slowdown) + f"# {title}\n")
    git(folder, "add", "solver.py", "experiment.yaml")
    git(folder, "commit", "-q", "-m", title)
    return git(folder, "rev-parse", "HEAD")


@contextmanager
def load(is_wanted=True):
    """Have a process for each core compute in bursts."""
    with ExitStack() as stack:
        for _ in range(os.cpu_count() if is_wanted else 0):
            stack.callback(subprocess.Popen([sys.executable, "-c", BURSTS]).kill)
        yield
