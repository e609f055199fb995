"""Count the false alarms and the misses of `msbench continuous`, on slowdowns planted in code.

python tools/gate_errors.py --slowdown 0 --runs 20
python tools/gate_errors.py --slowdown 0.1 --runs 4 --load

Each run compares six configurations of 10 to 100 ms. The head repeats that share of its steps.
With `--load`, a process for each core computes in bursts meanwhile.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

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
problem: {name: lasso, lam_ratio: [0.05, 0.02]}
data: {name: gaussian, n: 300, p: [800, 1100, 1400]}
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


def write_repository(folder, slowdown):
    """Commit a solver, and leave a slower one in the working tree."""
    (folder / "experiment.yaml").write_text(EXPERIMENT)
    (folder / "solver.py").write_text(SOLVER.format(slowdown=0.0))
    identity = "-c", "user.name=tool", "-c", "user.email=tool@example.org"
    for words in (["init"], ["add", "."], ["commit", "-m", "base"]):
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)
    (folder / "solver.py").write_text(SOLVER.format(slowdown=slowdown) + "# The head.\n")


def main(folder, options):
    write_repository(folder, options.slowdown)
    verdicts = Counter()
    with ExitStack() as stack:
        for _ in range(os.cpu_count() if options.load else 0):
            stack.callback(subprocess.Popen([sys.executable, "-c", BURSTS]).kill)
        for _ in range(options.runs):
            words = "continuous", "HEAD", ".", "experiment.yaml", "--json=found.json"
            started = time.monotonic()
            subprocess.run(
                [sys.executable, "-m", "msbench", *words], cwd=folder, capture_output=True
            )
            rows = json.loads((folder / "found.json").read_text())["configurations"]
            (folder / "found.json").unlink()
            verdicts.update(row["verdict"] for row in rows)
            cells = (f"{r['ratio']:.3f} ({r['pairs']}, {1e3 * r['seconds']:.0f} ms)" for r in rows)
            print(f"{time.monotonic() - started:.0f} s:", *cells, flush=True)
    print(dict(verdicts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slowdown", type=float, default=0.0)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--load", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
