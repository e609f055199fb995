"""What the harness itself costs."""

import subprocess
import sys
import tempfile

import msbench

_TRIVIAL = ("problem=lasso", "data.n=5", "data.p=3", "solver=cd", "seed=range(500)")


class Sweep:
    version, number, repeat, rounds, warmup_time, timeout = "1", 1, 3, 1, 0, 300

    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        msbench.run(*_TRIVIAL, "cluster=inline", out=f"{self.folder.name}/stored")

    def teardown(self):
        self.folder.cleanup()

    def time_500_trials_on_dask(self):
        msbench.run(*_TRIVIAL, "cluster.workers=2", out=f"{self.folder.name}/new")

    def time_500_stored_trials(self):
        msbench.run(*_TRIVIAL, out=f"{self.folder.name}/stored")


def time_help():
    subprocess.run([sys.executable, "-m", "msbench", "--help"], check=True, capture_output=True)


time_help.version = "1"
