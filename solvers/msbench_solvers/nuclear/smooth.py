"""Nesterov's smooth method (2005) on the two saddle forms of Lu, Monteiro and Yuan (2008)."""

from collections.abc import Iterator
from itertools import count
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from msbench import Answer, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.nuclear._reduced import Reduced


@solver
def maxmin(problem: Composite, point: Literal["direct", "averaged"] = "direct") -> Iterator[Answer]:
    """MAX-MIN: the smooth method on the dual. The primal is that of its point, or the average."""
    reduced = Reduced(problem, needs_full_rank=True)
    scale = reduced.S.min() ** 2 / (2 * reduced.lam)
    Z, total = np.zeros(reduced.H.shape), np.zeros(reduced.H.shape)
    for k in count():
        X = reduced.primal(Z)
        total += (k + 1) / 2 * X
        Y = reduced.ascend(Z, X)
        yield reduced.answer(
            reduced.primal(Y) if point == "direct" else 4 * total / ((k + 1) * (k + 2)), Y
        )
        Z = 2 / (k + 3) * reduced.entropy_map(scale * total) + (k + 1) / (k + 3) * Y


@solver
def minmax(problem: Composite, accuracy: PositiveFloat = 0.1) -> Iterator[Answer]:
    """MIN-MAX: the smooth method on the primal, whose norm is smoothed for a gap of `accuracy`."""
    reduced = Reduced(problem, needs_full_rank=True)
    S, H, lam, q = reduced.S, reduced.H, reduced.lam, reduced.q
    mu = accuracy / (2 * reduced.entropy_range)
    L = S.max() ** 2 + 2 * lam**2 * q / mu
    radius = min(np.sum(H**2) / (2 * lam), np.linalg.norm(H / S, "nuc"))

    def project(X: Array) -> Array:
        size = np.linalg.norm(X)
        return X if size <= radius else X * (radius / size)

    X, total, average = np.zeros((3, *H.shape))
    for k in count():
        Z = reduced.entropy_map(lam * q * X / mu)
        G = S * (S * X - H) + lam * Z
        average += 2 / (k + 2) * (Z - average)
        total += (k + 1) / 2 * G
        Y = project(X - G / L)
        yield reduced.answer(Y, average)
        X = 2 / (k + 3) * project(-total / L) + (k + 1) / (k + 3) * Y
