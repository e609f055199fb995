"""Measure how busy a sweep keeps many slots, with solvers that only wait. It stays on loopback.

python tools/load_test.py --slots 128 --seconds 0.5
python tools/load_test.py --slots 1000 --seconds 5 --workers 25 --emulate

Without `--workers` the cluster is msbench's local one. With it, each is a `dask worker` process,
without Dask's profiler, as in msbench's jobs.
`--emulate` replaces the solvers' processes, of which a thousand may not fit the memory, by waits.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil
from distributed import Security

import msbench
from msbench.schedule.clusters.scheduler import worker_environment

PLUGIN = """
import time
from msbench import solver

@solver
def waits(problem, seconds: float = 1.0):
    time.sleep(seconds)
    print(time.time())
    return problem.start()
"""
EMULATION = """
import time
from msbench.model.measurement import Checkpoint, Measurement
from msbench.model.status import Status
from msbench.schedule import session

class Emulated(session.Supervisor):
    def start(self, trial, bounds):
        self.seconds = trial.calls.solver.arguments["seconds"]
        self.ends = time.monotonic() + self.seconds

    def poll(self):
        time.sleep(max(0, min(self._poll_seconds, self.ends - time.monotonic())))
        if time.monotonic() >= self.ends:
            trace = (Checkpoint(1, self.seconds, 0, 1, 0, 1),)
            return Measurement(Status.FINISHED, trace=trace, output=str(time.time()))

session.Supervisor = Emulated
"""
DASK_OPTIONS = """
--protocol tls --tls-ca-file cert.pem --tls-cert cert.pem --tls-key key.pem --host 127.0.0.1
--no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json --preload quiet.py
"""
REMOTE = """
cluster=remote cluster.scheduler_file=scheduler.json cluster.oversubscribe=true
cluster.tls_ca_file=cert.pem cluster.tls_cert=cert.pem cluster.tls_key=key.pem
"""


def start(stack, folder, *words):
    options = {
        "cwd": folder,
        "stdout": subprocess.DEVNULL,
        "env": os.environ | worker_environment(),
    }
    process = psutil.Popen([sys.executable, "-m", *words], **options)
    stack.callback(process.wait)
    stack.callback(lambda: process.poll() is None and process.terminate())
    return process


def start_cluster(stack, folder, options):
    """Start a scheduler and its workers, and return the overrides that name them."""
    security = Security.temporary()
    (folder / "cert.pem").write_text(security.tls_worker_cert)
    (folder / "key.pem").write_text(security.tls_worker_key)
    (folder / "emulation.py").write_text(EMULATION)
    (folder / "quiet.py").write_text("import logging; logging.disable(logging.ERROR)")
    shared = DASK_OPTIONS.split()
    start(stack, folder, "dask", "scheduler", "--port", "0", *shared)
    while not (folder / "scheduler.json").exists():
        time.sleep(0.1)
    own = ["--no-nanny", "--nthreads", str(options.slots // options.workers), "--memory-limit", "0"]
    if options.emulate:
        own += ["--preload", "emulation.py"]
    for _ in range(options.workers):
        start(stack, folder, "dask", "worker", *own, *shared)
    return REMOTE.split()


def count_stored(folder):
    try:
        address = f"file:{folder / 'results' / 'results.sqlite'}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute("SELECT count(*) FROM trials").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def main(folder, options):
    (folder / "plugin.py").write_text(PLUGIN)
    trials = round(options.slots * options.duration / options.seconds)
    sweep = ["plugins=[plugin.py]", "problem=lasso", "data.n=5", "data.p=3", "solver=waits"]
    sweep += [f"solver.seconds={options.seconds}", f"seed=range({trials})"]
    times, counts, peak = [], [], 0
    with ExitStack() as stack:
        cluster = [f"cluster.workers={options.slots}"]
        if options.workers:
            cluster = start_cluster(stack, folder, options)
        driver, began = start(stack, folder, "msbench", "run", *sweep, *cluster), time.time()
        while driver.poll() is None:
            peak = max(peak, driver.memory_info().rss)
            counts.append(count_stored(folder))
            times.append(time.time() - began)
            time.sleep(0.25)
    assert (driver.returncode, count_stored(folder)) == (0, trials)
    stored = np.array(counts)
    is_steady = (stored > 0.4 * trials) & (stored < 0.9 * trials)
    pace = np.polyfit(np.array(times)[is_steady], stored[is_steady], 1)[0]
    print(f"{trials:,} trials of {options.seconds} s on {options.slots} slots: {times[-1]:.0f} s")
    print(f"busy from 40% to 90% of the trials: {pace * options.seconds / options.slots:.1%}")
    print(f"busy over the whole command: {options.duration / times[-1]:.1%}")
    # Rows are numbered in the order of storing, and each solver printed when it ended.
    ended = [float(text.split()[-1]) for text in msbench.load(folder / "results").trials.output]
    first_seen = np.array([*times, times[-1]])[np.searchsorted(stored, np.arange(1, trials + 1))]
    print(f"from a trial's end to the disk: at most {max(began + first_seen - ended):.1f} s")
    print(f"the driver's peak memory: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=128)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a trial")
    parser.add_argument("--duration", type=float, default=60, help="the work for each slot")
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--emulate", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
