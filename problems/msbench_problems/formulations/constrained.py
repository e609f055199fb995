"""Least squares under linear inequalities."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import scipy
import scipy.sparse as sp

from msbench import Answer, ConvexScorer, InputError, Instance, problem
from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array, Matrix
from msbench_problems.certificate import orthogonalised
from msbench_problems.data._readers import archives
from msbench_problems.dataset import Dataset
from msbench_problems.scoring import dual_point
from msbench_problems.views import ConstrainedSquares

#: A constraint may be missed by this fraction of the size of its terms, which is rounding.
_SLACK = 1e-12


@problem(
    reference=["interior_point", "cvxpy"],
    solvers=["interior_point", "cvxpy"],
    exclusive=["constraints", "file"],
)
def constrained(
    data: Dataset,
    constraints: Literal["nonnegative", "monotone", "unit_box"] | None = "nonnegative",
    file: Path | None = None,
) -> Instance:
    """½‖Xw − y‖² subject to Aw ≤ b: named `constraints`, or A and b from a .npz or .mat `file`."""
    data = data.for_regression()
    p = data.X.shape[1]
    if file:
        given = archives.read(file, file.suffix.lower()[1:], {"X": "A", "y": "b"}).for_regression()
        A, b = given.X, given.y
    else:
        A, b = _named(constraints, p)
    if A.shape[1] != p or not len(b):
        raise InputError(f"the constraints have shape {A.shape}, but there are {p} features.")
    view = ConstrainedSquares(data.X, data.y, A, b)
    return Instance(view, _Scorer(view))


def _named(name: str | None, p: int) -> tuple[Matrix, Array]:
    identity = sp.eye_array(p, format="csr")
    if name == "monotone":
        return identity[:-1] - identity[1:], np.zeros(p - 1)
    if name == "unit_box":
        return sp.vstack([identity, -identity], format="csr"), np.ones(2 * p)
    return -identity, np.zeros(p)


class _Scorer(ConvexScorer):
    def __init__(self, view: ConstrainedSquares) -> None:
        self._view, self.shape = view, (view.X.shape[1],)
        # The size at which each coefficient alone would match y. Rounding is judged against it.
        norms = np.sqrt(arrays.squared_norms(view.X, axis=1))
        positive_norms = np.where(norms > 0, norms, norms.max() or 1.0)
        self._typical_sizes = np.linalg.norm(view.y) / positive_norms
        self._null = view.value(_smallest_feasible(view.A, view.b))

    def objective(self, w: Array) -> float:
        return self._view.value(w)

    def metrics(self, w: Array) -> dict[str, float]:
        return {"violation": float(np.max(self._view.A @ w - self._view.b, initial=0.0))}

    def feasible(self, w: Array) -> bool:
        return bool(np.all(self._view.A @ w - self._view.b <= _SLACK * self._sizes(w)))

    def lower_bound(self, answer: Answer) -> float:
        """−‖u‖²/2 − u'y − b'mu, for mu ≥ 0 and X'u + A'mu = 0."""
        view, (left, values, right, null_space) = self._view, self._factors
        mu = (
            self._multipliers(answer.w) if answer.dual is None else dual_point(answer, view.b.shape)
        )
        mu = np.maximum(mu, 0.0)
        if not np.isfinite(mu).all():
            return 0.0
        mu = orthogonalised(view.A @ null_space, mu, keeps_sign=True)
        # With u = −(misfit + left · shift), whose parts are orthogonal, no large terms cancel.
        fit, shift = left.T @ view.y, right @ (view.A.T @ mu) / values
        misfit = view.y - left @ fit
        bound = float(misfit @ misfit / 2 + shift @ (fit - shift / 2) - view.b @ mu)
        return bound if bound > 0 else 0.0

    def null_objective(self) -> float:
        """Return the objective at the feasible point of least L1 norm."""
        return self._null

    def rounding(self) -> float:
        return float(8 * EPSILON * (self._view.y @ self._view.y))

    def negligible(self) -> float:
        """Return 0 unless least squares fits y exactly, since only then can the optimum be zero."""
        y, left = self._view.y, self._factors[0]
        fits = np.linalg.norm(y - left @ (left.T @ y)) <= 1000 * EPSILON * np.linalg.norm(y)
        return super().negligible() if fits else 0.0

    def _sizes(self, w: Array) -> Array:
        """Return the size of the terms in each constraint, which sets its rounding error."""
        return abs(self._view.A) @ (np.abs(w) + self._typical_sizes) + np.abs(self._view.b)

    def _multipliers(self, w: Array) -> Array:
        """Estimate the constraints' multipliers at w, for a solver that gives no dual point."""
        view, mu = self._view, np.zeros(len(self._view.b))
        active = np.flatnonzero(view.A @ w - view.b >= -1e-6 * self._sizes(w))
        gradient = view.X.T @ (view.X @ w - view.y)
        if len(active) and np.isfinite(gradient).all():
            mu[active] = scipy.optimize.nnls(arrays.dense(view.A[active]).T, -gradient)[0]
        return mu

    @cached_property
    def _factors(self) -> tuple[Array, Array, Array, Array]:
        """X's thin SVD, and a basis of its null space."""
        units = self._typical_sizes if self._typical_sizes.all() else np.ones(self.shape)
        X = arrays.dense(self._view.X) * units  # Columns of one length, so that none looks null.
        left, values, right = np.linalg.svd(X, full_matrices=X.shape[0] < X.shape[1])
        rank, right = int(np.sum(values > max(X.shape) * EPSILON * values[0])), right * units
        return left[:, :rank], values[:rank], right[:rank], right[rank:].T


def _smallest_feasible(A: Matrix, b: Array) -> Array:
    p = A.shape[1]
    if b.min() >= 0:
        return np.zeros(p)
    result = scipy.optimize.linprog(
        np.ones(2 * p), sp.hstack([sp.csr_array(A), sp.csr_array(-A)]), b
    )
    if not result.success:
        raise InputError("no w satisfies the constraints Aw ≤ b.")
    return result.x[:p] - result.x[p:]
