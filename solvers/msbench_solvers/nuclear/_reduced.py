"""Nuclear-norm regression with a diagonal design.

With the thin SVD A = P S V', H = P'B and X = V'W, it is min ½‖SX − H‖² + lam ‖X‖_*. Its dual is
over Z of spectral norm at most 1, with the gradient lam · X(Z), where X(Z) = (H − lam Z / S) / S.
"""

import math

import numpy as np
import scipy.sparse as sp

from msbench import Answer, Unsupported
from msbench_problems import Composite, arrays
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.losses import Squared
from msbench_problems.penalties import Nuclear
from msbench_problems.views import PenaltyDual


class Reduced:
    """The problem with a diagonal design. S is stored as a column, to scale the rows of X."""

    def __init__(self, problem: Composite, needs_full_rank: bool = False) -> None:
        problem.loss_as(Squared)
        problem.penalty_as(Nuclear)
        A, B = problem.X[:, :-1] if problem.intercept else problem.X, problem.y
        self._intercept, self.lam = problem.intercept, problem.lam
        self._means = (A.mean(axis=0), B.mean(axis=0)) if problem.intercept else (0.0, 0.0)
        self._V, s, self.H = _diagonalise(A, B - self._means[1], self._means[0])
        self.S = s[:, None]
        if needs_full_rank and (len(s) < A.shape[1] or not self.lam):
            raise Unsupported("needs a design of full column rank, and a positive lam")
        #: The smaller dimension, and the range of the entropy on the dual set.
        self.q = min(self.H.shape)
        self.entropy_range = math.log(sum(self.H.shape) / max(self.q, 1))

    def primal(self, Z: Array) -> Array:
        return (self.H - self.lam * Z / self.S) / self.S

    def ascend(self, Z: Array, X: Array) -> Array:
        """A projected gradient step on the dual from Z, where X = primal(Z)."""
        return arrays.map_spectrum(Z + self.S.min() ** 2 / self.lam * X, lambda s: np.minimum(s, 1))

    def entropy_map(self, M: Array) -> Array:
        """The Z of the entropy's proximal map on {0 ≤ W ≤ I/q, trace W = 1}.

        The eigenvalues of [[0, M'], [M, 0]] are ± M's singular values and zeros, so one SVD of M
        does the work of an eigendecomposition of size p + q.
        """
        q, zeros = self.q, np.zeros(sum(M.shape) - 2 * self.q)

        def spectrum(d: Array) -> Array:
            a = np.concatenate([d, zeros, -d[::-1]])
            # With the k largest capped at 1/q, the rest are exp(a + shifts[k]), of sum 1 − k/q.
            tails = np.logaddexp.accumulate(a[::-1])[::-1][:q]
            shifts = np.log(1 - np.arange(q) / q) - tails
            k = np.argmax(np.append((a[:q] + shifts)[:-1] <= -math.log(q), True))
            w = np.exp(np.minimum(a + shifts[k], -math.log(q)))
            return q * (w[:q] - w[::-1][:q])

        return arrays.map_spectrum(M, spectrum)

    def answer(self, X: Array, Z: Array | None = None) -> Answer:
        """Map a primal point X and a dual point Z back to an answer to the original problem."""
        W, dual = self._V @ X, None if Z is None else self._V @ Z
        if self._intercept:
            W = np.vstack([W, self._means[1] - self._means[0] @ W])
            dual = None if dual is None else np.vstack([dual, np.zeros(W.shape[1])])
        return Answer(W, None if dual is None else PenaltyDual(dual))


def _diagonalise(A: arrays.Matrix, B: Array, means: Array | float) -> tuple[Array, Array, Array]:
    """V, the positive singular values and H, for A less its means."""
    if sp.issparse(A):  # Through the Gram matrix, so that A stays sparse.
        squares, V = np.linalg.eigh((A.T @ A).toarray() - len(B) * np.outer(means, means))
        kept = squares > max(A.shape) * EPSILON * squares.max()
        s, V = np.sqrt(squares[kept]), V[:, kept]
        return V, s, V.T @ (A.T @ B) / s[:, None]
    P, s, Vt = np.linalg.svd(A - means, full_matrices=False)
    kept = s > max(A.shape) * EPSILON * s[0]
    return Vt[kept].T, s[kept], P[:, kept].T @ B
