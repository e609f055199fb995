"""A positive semidefinite linear system, as the minimisation of a quadratic."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from msbench import Answer, ConvexScorer, InputError, Instance, choice, problem
from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array, Matrix
from msbench_problems.assembly import composite, with_lam
from msbench_problems.certificate import orthogonalised
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Squared
from msbench_problems.penalties import none
from msbench_problems.views import LinearSystem


@problem(reference="gauss_seidel", solvers=["gauss_seidel", "projected_gradient"])
def linear_system(data: Dataset, form: Literal["normal", "given"] = "normal") -> Instance:
    """½ w'Aw − b'w, for the normal equations A = X'X and b = X'y, or for A = X and b = y."""
    data = data.for_regression()
    if form == "given":
        return Instance(LinearSystem(data.X, data.y), _Scorer(_square_root(data.X, data.y)))
    normal = Dataset(data.X.T @ data.X, data.X.T @ data.y)
    return Instance(LinearSystem(normal.X, normal.y), _Scorer(data))


def _square_root(A: Matrix, b: Array) -> Dataset:
    """X and y with X'X = A and X'y = b."""
    if A.shape[0] != A.shape[1] or abs(A - A.T).max() > 1e-12 * abs(A).max():
        raise InputError("with problem.form=given, X must be square and symmetric.")
    values, vectors = np.linalg.eigh(arrays.dense(A))
    noise = len(b) * EPSILON * np.abs(values).max()
    if values[0] < -noise:
        raise InputError(f"X is not positive semidefinite: it has the eigenvalue {values[0]:g}.")
    root, parts = np.sqrt(np.where(values > noise, values, 0.0)), vectors.T @ b
    if np.linalg.norm(parts[root == 0]) > 1e-9 * np.linalg.norm(b):
        raise InputError("the system has no solution: y is not in the range of X.")
    return Dataset((vectors * root).T, np.divide(parts, root, np.zeros(len(b)), where=root > 0))


class _Scorer(ConvexScorer):
    """The objective is ½‖Xw − y‖² − ½‖y‖², so least squares gives the certificate."""

    def __init__(self, data: Dataset) -> None:
        self._squares = with_lam(composite(data, Squared(), choice(none), False), 0.0, None)
        self.shape = self._squares.shape

    def objective(self, w: Array) -> float:
        z = self._squares.predict(w)
        return float(z @ (z / 2 - self._squares.y))

    def lower_bound(self, answer: Answer) -> float:
        return self._bound

    def null_objective(self) -> float:
        return 0.0

    def rounding(self) -> float:
        size = float(np.linalg.norm(self._squares.y))
        return 8 * EPSILON * size * (math.sqrt(-2 * self._bound) + 8 * EPSILON * size)

    @cached_property
    def _bound(self) -> float:
        """The optimum, −½‖fit‖². It is the value of the one dual point that every answer gives."""
        fit = self._squares.y - orthogonalised(self._squares.X, self._squares.y)
        return 0.0 - float(fit @ fit) / 2
