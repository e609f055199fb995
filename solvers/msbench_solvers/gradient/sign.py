"""Steepest descent in the infinity norm (Boyd and Vandenberghe, 2004, section 9.4)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.gradient._smooth import Smooth


@solver
def sign_gradient(
    problem: Composite, norm: Literal["infinity", "euclidean"] = "infinity"
) -> Iterator[Array]:
    """w −= ‖g‖₁ sign(g) / L, for the Lipschitz constant in `norm`. The Euclidean one is unsafe."""
    f = Smooth(problem)
    L = f.lipschitz() * (f.w.size if norm == "infinity" else 1)
    while True:
        f.step(-np.abs(f.gradient).sum() / L * np.sign(f.gradient))
        yield f.answer()
