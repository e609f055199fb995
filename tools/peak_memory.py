"""Measure a sweep's peak memory as a multiple of its data. Further arguments go to every sweep."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import scipy.sparse as sp
from scipy.io import savemat

#: Each takes a few steps only, since memory is the subject.
CASES = [
    ("dense.npz", "problem=lasso solver=cd"),
    ("dense.npz", "problem=logistic solver=lbfgs problem.intercept=true"),
    ("dense.npz", "problem=lasso solver=cd,fista,working_set"),
    ("dense.npz", "problem=logistic solver=lbfgs data.standardize=true"),
    ("sparse.mat", "problem=lasso solver=cd"),
    ("sparse.mat", "problem=lasso solver=cd data.standardize=true"),
]


def write_data(folder, scale):
    """Write a dense and a sparse data set, and give the bytes that each takes in memory."""
    rng = np.random.default_rng(0)
    dense = rng.standard_normal((50 * scale, 1000))
    sparse = sp.random_array((250 * scale, 10_000), density=0.0125, format="csr", rng=rng)
    for name, X in {"dense.npz": dense, "sparse.mat": sparse}.items():
        y = np.sign(X[:, :20] @ np.resize([1.0, -1.0], 20) + 0.1 * rng.standard_normal(X.shape[0]))
        if sp.issparse(X):
            savemat(folder / name, {"X": X, "y": y})
        else:
            np.savez(folder / name, X=X, y=y)
    return {"dense.npz": dense.nbytes, "sparse.mat": sparse.data.nbytes + sparse.indices.nbytes}


def peak_of(folder, file, arguments):
    """Give the most bytes that the command's processes held together, polled every 10 ms."""
    words = [sys.executable, "-m", "msbench", "run", "data=file", f"data.path={file}"]
    words += [
        "cluster.workers=1",
        "stop.steps=3",
        "stop.tol=0.01",
        "seed=range(2)",
        "rerun=true",
        *arguments.split(),
        *sys.argv[1:],
    ]
    peak = 0
    with psutil.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as p:
        while p.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [p, *p.children(True)]))
            time.sleep(0.01)
    assert p.returncode == 0, words
    return peak


def main(folder):
    write_data(folder, scale=4)
    for case in CASES:  # The first run compiles.
        peak_of(folder, *case)
    without_data = [peak_of(folder, *case) for case in CASES]
    sizes = write_data(folder, scale=1000)
    for (file, arguments), baseline in zip(CASES, without_data, strict=True):
        multiple = (peak_of(folder, file, arguments) - baseline) / sizes[file]
        print(f"{multiple:.2f} times {sizes[file] / 1e6:.0f} MB, {file}: {arguments}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
