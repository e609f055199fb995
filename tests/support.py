"""Helpers that several test files use."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import scipy.sparse as sp

import msbench
from msbench_problems import Dataset

#: Public data sets, which the repository does not hold. Tests that need one skip without it.
DATA = Path(os.environ.get("MSBENCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
SMALL = ("problem=lasso", "data=gaussian", "data.n=30", "data.p=20")
ISTA = """
    from msbench import solver
    from msbench_problems import Composite

    @solver
    def ista(problem: Composite, step: float = 1.0):
        '''Proximal gradient with a constant step.'''
        w, size = problem.start(), step / problem.lipschitz()
        while True:
            w = problem.prox(w - size * problem.gradient(w), size)
            yield w
"""


class Distance(msbench.ConvexScorer):
    """1 + |w|, whose error is |w|."""

    shape = (1,)

    def objective(self, w):
        return 1 + abs(w[0])

    def lower_bound(self, answer):
        return 1.0

    def null_objective(self):
        return 2.0


def public(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in MSBENCH_TEST_DATA")
    return DATA / name


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def command(*arguments, **options):
    """Run `msbench` in a process of its own."""
    words = [sys.executable, "-m", "msbench", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=900, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def inline(*arguments, **keywords):
    """The trials of a sweep in this process."""
    return msbench.run("cluster=inline", *arguments, **keywords).trials


def on_arrays(X, y, *arguments, **keywords):
    """The trials of a sweep over these arrays, exactly as they are stored."""

    return inline(*arguments, data=Dataset(X, y), **keywords)


def _wide_indices(X):
    X = sp.csr_matrix(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def _unsorted(X):
    X = sp.csr_array(X[:, ::-1])
    return sp.csr_array((X.data, X.shape[1] - 1 - X.indices, X.indptr), shape=X.shape)


STORAGE = {
    "dense": np.array,
    "fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: X.astype(np.int16),
    "csr": sp.csr_matrix,
    "csc": sp.csc_array,
    "coo": sp.coo_array,
    "int64": _wide_indices,
    "unsorted": _unsorted,
}
#: Other libraries, which the default run leaves to the slow tests.
PEERS = ["adelie", "celer", "cyanure", "glmnet", "lbfgsb", "liblinear", "rehline", "skglm"]
#: The solvers that have no linear rate, and are held to progress instead of the target.
SUBLINEAR = ["adagrad", "greedy_q", "minmax", "sgd", "subgradient", "truncated_gradient"]
