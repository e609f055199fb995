"""Model averaging by Q-aggregation (Dai, Rigollet and Zhang, 2012)."""

import numpy as np

from msbench import Instance, problem
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.composite import Composite
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Squared
from msbench_problems.penalties import Simplex
from msbench_problems.scoring import CertifiedScorer


@problem(reference="fista", solvers=["greedy_q", "fista"])
def aggregation(data: Dataset) -> Instance:
    """½‖Xw − y‖² + Σ w[j] ½‖X[:, j] − y‖² over the simplex. Each column is a model's fit."""
    data = data.for_regression()
    p = data.X.shape[1]
    costs = np.maximum(_squared_distances(data.X, data.y) / 2, np.finfo(float).tiny)
    view = Composite(data.X, data.y, Squared(), Simplex(costs), 1.0, initial=np.full(p, 1 / p))
    return Instance(view, _Scorer(view, data))


class _Scorer(CertifiedScorer):
    def __init__(self, problem: Composite, data: Dataset) -> None:
        super().__init__(problem, data)
        self._signal = data.signal

    def feasible(self, w: Array) -> bool:
        return bool(w.min() >= 0 and abs(w.sum() - 1) <= 1e-12)

    def null_objective(self) -> float:
        """Return the objective at equal weights, since zero is not in the simplex."""
        return self.objective(self.problem.start())

    def metrics(self, w: Array) -> dict[str, float]:
        if self._signal is None:
            return super().metrics(w)
        best = _squared_distances(self.problem.X, self._signal).min()
        regret = (np.sum((self.problem.predict(w) - self._signal) ** 2) - best) / len(self._signal)
        return super().metrics(w) | {"regret": float(regret)}


def _squared_distances(X: arrays.Matrix, y: Array) -> Array:
    return arrays.squared_norms(X, axis=1) - 2 * (X.T @ y) + y @ y
