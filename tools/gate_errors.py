"""Count the false alarms and the misses of a regression gate, on slowdowns planted in code.

python tools/gate_errors.py --slowdown 0 --runs 20
python tools/gate_errors.py --slowdown 0.1 --runs 4 --load --gate asv

Each run compares six configurations of 10 to 100 ms. The head repeats that share of its steps.
With `--load`, a process for each core computes in bursts meanwhile.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import planted

import msbench

ASV_SUITE = """
from itertools import islice
import numpy as np
from msbench_problems.data.synthetic import gaussian
from msbench_problems.formulations.lasso import lasso
from solver import descent

class Descent:
    params = [{cases}]

    def setup(self, case):
        p, lam_ratio, self.steps = case
        data = gaussian(np.random.default_rng([0, 0]), n=300, p=p)
        self.problem = lasso(data, lam_ratio=lam_ratio).view

    def time_descent(self, case):
        for _ in islice(descent(self.problem), self.steps):
            pass
"""
# The environment gets the revision's solver, and this Python's libraries.
INSTALL = """
import pathlib, shutil, sysconfig
site = pathlib.Path(sysconfig.get_path("purelib"))
shutil.copy("solver.py", site)
(site / "libraries.pth").write_text({libraries!r})
"""
ASV_CONFIG = {
    "version": 1,
    "project": "planted",
    "repo": ".",
    "branches": ["main"],
    "environment_type": "virtualenv",
    "matrix": {"env_nobuild": {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}},
    "build_command": [],
    "install_command": ["in-dir={build_dir} python {conf_dir}/install.py"],
    "uninstall_command": [],
}


def msbench_verdicts(folder):
    words = "continuous", "HEAD~", "HEAD", "experiment.yaml", "--json=found.json"
    planted.run(folder, "msbench", *words)
    rows = json.loads((folder / "found.json").read_text())["configurations"]
    print(*(f"{r['ratio']:.3f} ({r['pairs']}, {1e3 * r['seconds']:.0f} ms)" for r in rows))
    return [row["verdict"] for row in rows]


def write_asv_suite(folder):
    """Have asv time the same solver on the same instances, for the steps that reach the target."""
    trials = msbench.run(str(folder / "experiment.yaml"), out=str(folder / "steps")).trials
    cases = trials[["data.p", "problem.lam_ratio", "steps"]].itertuples(index=False)
    listed = [(int(p), float(lam_ratio), int(steps)) for p, lam_ratio, steps in cases]
    (folder / "benchmarks").mkdir()
    (folder / "benchmarks" / "__init__.py").touch()
    (folder / "benchmarks" / "suite.py").write_text(ASV_SUITE.format(cases=listed))
    (folder / "install.py").write_text(INSTALL.format(libraries="\n".join(sys.path[1:])))
    (folder / "asv.conf.json").write_text(json.dumps(ASV_CONFIG))
    planted.run(folder, "asv", "machine", "--yes", HOME=str(folder))


def asv_verdicts(folder):
    """Its threshold is the one that msbench's estimate must pass. Its default is 1.1."""
    words = "continuous", "--factor=1.025", "--no-only-changed", "HEAD~", "HEAD"
    printed = planted.run(folder, "asv", *words, HOME=str(folder))
    rows = [line.split("|") for line in printed.splitlines() if "| suite.Descent" in line]
    assert len(rows) == 6, printed
    print(*(row[4].strip() for row in rows))
    return [{"+": "slower", "-": "faster", "": "unchanged"}[row[1].strip()] for row in rows]


def main(folder, options):
    planted.start_repository(folder)
    planted.commit(folder, 0.0, "The base.")
    planted.commit(folder, options.slowdown, "The head.")
    if options.gate == "asv":
        write_asv_suite(folder)
    verdicts_of = asv_verdicts if options.gate == "asv" else msbench_verdicts
    counts, alarms = Counter(), 0
    with planted.load(options.load):
        for _ in range(options.runs):
            started = time.monotonic()
            verdicts = verdicts_of(folder)
            counts.update(verdicts)
            alarms += "slower" in verdicts
            print(f"{time.monotonic() - started:.0f} s: {dict(counts)}", flush=True)
    print(f"{alarms} of {options.runs} runs raised an alarm.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slowdown", type=float, default=0.0)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--load", action="store_true")
    parser.add_argument("--gate", choices=["msbench", "asv"], default="msbench")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
