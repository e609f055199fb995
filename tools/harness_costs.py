"""Measure what the harness costs, beside benchopt. Run it on a quiet machine."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import msbench

BIN = Path(sys.executable).parent
PLUGIN = """
import time
from msbench import solver

@solver
def trivial(problem, k: int = 0):
    return problem.start()

@solver
def spins(problem, k: int = 0):
    yield from [problem.start()] * 2
    end = time.perf_counter() + 1
    while time.perf_counter() < end:
        pass
"""
BENCHOPT = {
    "objective.py": """
from benchopt import BaseObjective
class Objective(BaseObjective):
    name = "trivial"
    def set_data(self, x): self.x = x
    def get_objective(self): return dict(x=self.x)
    def evaluate_result(self, w): return dict(value=w)
    def get_one_result(self): return dict(w=0.0)
""",
    "datasets/one.py": """
from benchopt import BaseDataset
class Dataset(BaseDataset):
    name = "one"
    def get_data(self): return dict(x=1.0)
""",
    "solvers/trivial.py": """
from benchopt import BaseSolver
class Solver(BaseSolver):
    name, sampling_strategy = "trivial", "run_once"
    def set_objective(self, x): self.x = x
    def run(self, _): pass
    def get_result(self): return dict(w=self.x)
""",
}
TINY = ["plugins=[plugin.py]", "problem=lasso", "data.n=5", "data.p=3", "cluster.workers=2"]


def timed(*words, folder):
    """Wall seconds, and the peak resident megabytes of the command's own process."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([BIN / words[0], *words[1:]], cwd=folder, **quiet) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0, words
    return time.perf_counter() - start, peak / 1e6


def time_msbench(folder, count):
    grid = ["solver=trivial", "solver.k=range(10)", f"seed=range({count // 10})"]
    return timed("msbench", "run", *TINY, *grid, f"out=out{count}", folder=folder)


def time_benchopt(folder, count):
    for name, text in BENCHOPT.items():
        path = folder / f"bench{count}" / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    options = ["-j", "2", "-r", str(count), "--no-plot"]
    return timed("benchopt", "run", f"bench{count}", *options, folder=folder)


def main(folder):
    (folder / "plugin.py").write_text(PLUGIN)
    time_msbench(folder, 10)
    for name, sweep, count in (
        ("msbench", time_msbench, 10_000),
        ("benchopt", time_benchopt, 2000),
    ):
        for state in ("new", "stored"):
            (few, _), (many, _) = sweep(folder, 100), sweep(folder, count)
            print(f"{name}: {1e3 * (many - few) / (count - 100):.2f} ms a {state} trial")
        print(f"{name} --help: {timed(name, '--help', folder=folder)[0]:.2f} s")

    seconds, megabytes = time_msbench(folder, 100_000)
    print(f"100,000 trials: {seconds / 100:.2f} ms each, driver {megabytes:.0f} MB")
    report = folder / "out100000" / "report.html"
    report.unlink()
    seconds, _ = timed("msbench", "report", "out100000", folder=folder)
    print(f"their report: {seconds:.1f} s, {report.stat().st_size / 1e6:.1f} MB")

    def spin(count):
        grid = ["solver=spins", f"solver.k=range({count})", f"out=spin{count}"]
        seconds, _ = timed("msbench", "run", *TINY, *grid, folder=folder)
        return seconds, msbench.load(folder / f"spin{count}").trials.time.sum()

    (short, little), (long, much) = spin(4), spin(44)
    print(f"one-second trials: workers {(much - little) / (2 * (long - short)):.1%} busy")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
