"""Low-rank estimation: nuclear-norm regression (Yuan, Ekici, Lu and Monteiro, 2007), and robust
decomposition (Hsu, Kakade and Zhang, 2011)."""

import math
from functools import cached_property

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from msbench import Answer, ConvexScorer, Instance, choice, problem
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.assembly import composite, with_lam
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Squared
from msbench_problems.penalties import Nuclear
from msbench_problems.scoring import CertifiedScorer, dual_point
from msbench_problems.views import Decomposition, PenaltyDual


@problem(
    reference=["admm", "fista"],
    solvers=["admm", "fista", "maxmin", "projected_gradient"],
    exclusive=["lam", "lam_ratio"],
)
def nuclear(
    data: Dataset,
    lam: NonNegativeFloat | None = 1.0,
    lam_ratio: NonNegativeFloat | None = None,
    intercept: bool = False,
) -> Instance:
    """½‖XW − Y‖² + lam ‖W‖_*."""
    data = data.for_many_targets()
    view = with_lam(composite(data, Squared(), choice(Nuclear), intercept), lam, lam_ratio)
    return Instance(view, _NuclearScorer(view, data))


class _NuclearScorer(CertifiedScorer):
    def metrics(self, w: Array) -> dict[str, float]:
        found = super().metrics(w)
        kept = {name: found[name] for name in ("distance", "test_error") if name in found}
        return kept | {"matrix_rank": _rank(w[self.problem.penalty.weights > 0])}

    def lower_bound(self, answer: Answer) -> float:
        if isinstance(answer.dual, PenaltyDual):
            # The residual R with X'R = lam Z, which is then checked like any other.
            Z = dual_point(Answer(answer.w, answer.dual.Z), self.shape)
            X, inverse = self.problem.X, self._gram_inverse
            residual = self.problem.y
            for _ in range(2):
                residual = residual - X @ (inverse @ (X.T @ residual - self.problem.lam * Z))
            answer = Answer(answer.w, residual)
        return super().lower_bound(answer)

    @cached_property
    def _gram_inverse(self) -> Array:
        X = self.problem.X
        return np.linalg.pinv(arrays.dense(X.T @ X), hermitian=True, rtol=1e-14)


@problem(reference="admm", solvers=["admm"])
def robust_decomposition(data: Dataset, lam: PositiveFloat | None = None) -> Instance:
    """‖L‖_* + lam ‖X − L‖₁: low rank plus sparse. By default lam = 1/√(the larger dimension)."""
    view = Decomposition(arrays.dense(data.X), lam or 1 / math.sqrt(max(data.X.shape)))
    return Instance(view, _DecompositionScorer(view, data))


class _DecompositionScorer(ConvexScorer):
    def __init__(self, view: Decomposition, data: Dataset) -> None:
        self._view, self.shape = view, view.Y.shape
        self._truth = data.signal if np.shape(data.signal) == self.shape else None

    def objective(self, w: Array) -> float:
        return self._view.value(w)

    def metrics(self, w: Array) -> dict[str, float]:
        found = {"matrix_rank": _rank(w)}
        if self._truth is not None:
            found["distance"] = float(np.linalg.norm(w - self._truth))
        return found

    def lower_bound(self, answer: Answer) -> float:
        """⟨M, Y⟩, for M with spectral norm at most 1 and entries at most lam."""
        Y, lam = self._view.Y, self._view.lam
        M = lam * np.sign(Y - answer.w) if answer.dual is None else dual_point(answer, self.shape)
        M = np.clip(np.nan_to_num(M), -lam, lam)
        return max(0.0, float(np.vdot(M, Y) / max(1.0, np.linalg.norm(M, 2))))

    def null_objective(self) -> float:
        return float(self._view.lam * np.abs(self._view.Y).sum())


def _rank(M: Array) -> float:
    """Singular values below a millionth of the largest do not count."""
    return float(np.linalg.matrix_rank(M, rtol=1e-6))
