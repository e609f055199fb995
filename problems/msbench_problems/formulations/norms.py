"""Regression with a p-norm loss and a weighted q-norm penalty."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import scipy
import scipy.sparse as sp
from pydantic import BeforeValidator, NonNegativeFloat

from msbench import Answer, Bracket, ConvexScorer, Instance, problem
from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array, Matrix
from msbench_problems.certificate import orthogonalised
from msbench_problems.dataset import Dataset
from msbench_problems.scoring import dual_point
from msbench_problems.views import NormRegression
from msbench_problems.weights import FeatureWeights, weigh_features

#: The order of a norm. It is kept as text, because JSON has no infinity.
Order = Annotated[Literal["1", "2", "inf"], BeforeValidator(lambda p: str(p).removesuffix(".0"))]
_DUAL_ORDER = {1.0: math.inf, 2.0: 2.0, math.inf: 1.0}
#: A penalty below such a fraction of its column's length is dropped. Each fraction is tried.
_NEGLIGIBLE_PENALTIES = (1e-13, 1e-10, 1e-7)


@problem(reference=["admm", "cvxpy"], solvers=["admm", "cvxpy"])
def norm_regression(
    data: Dataset,
    p: Order = "1",
    q: Order = "1",
    lam: NonNegativeFloat = 1.0,
    weights: FeatureWeights = None,
    intercept: bool = False,
) -> Instance:
    """‖Xw − y‖_p + lam ‖weights · w‖_q, with p and q each 1, 2 or inf."""
    data, scales, excluded = weigh_features(data.for_regression(), weights)
    X = data.X
    if intercept:
        X, scales = arrays.with_ones(X), np.append(scales, 0.0)
    view = NormRegression(X, data.y, float(lam), scales, float(p), float(q))
    return Instance(view, _Scorer(view, excluded))


class _Scorer(ConvexScorer):
    def __init__(self, view: NormRegression, excluded: Array) -> None:
        self._view, self.shape, self._excluded = view, (view.X.shape[1],), excluded
        self._penalised = view.lam * view.weights > 0
        self._free = view.X[:, np.flatnonzero(~self._penalised)]

    def objective(self, w: Array) -> float:
        return self._view.value(w)

    def feasible(self, w: Array) -> bool:
        return not w[self._excluded].any()

    def lower_bound(self, answer: Answer) -> float:
        """y'u, where the dual norms of u and of X'u / (lam · weights) are at most 1."""
        view = self._view
        residual = view.y - view.X @ answer.w
        u = (
            _norm_gradient(residual, view.p)
            if answer.dual is None
            else dual_point(answer, view.y.shape)
        )
        if not np.isfinite(u).all() or not u.any():
            return 0.0
        u = orthogonalised(self._free, u / np.abs(u).max())
        correlation = (view.X.T @ u)[self._penalised] / (view.lam * view.weights[self._penalised])
        size = max(
            np.linalg.norm(u, _DUAL_ORDER[view.p]),
            np.linalg.norm(correlation, _DUAL_ORDER[view.q]) if len(correlation) else 0,
        )
        return max(0.0, float(view.y @ u / size)) if size > 0 else 0.0

    def null_objective(self) -> float:
        return self._null

    def rounding(self) -> float:
        return float(100 * EPSILON * np.linalg.norm(self._view.y, self._view.p))

    def refine(self, answer: Answer) -> Bracket:
        """Drop the penalties that are near rounding, and try least squares for an exact fit."""
        view = self._view
        lengths = np.sqrt(arrays.squared_norms(view.X, axis=1))
        fitted = arrays.least_squares(view.X, view.y)
        fitted[self._excluded] = 0.0
        found = Bracket(upper=self.objective(fitted))
        for fraction in _NEGLIGIBLE_PENALTIES:
            weights = np.where(view.lam * view.weights <= fraction * lengths, 0.0, view.weights)
            relaxed = _Scorer(replace(view, weights=weights), self._excluded)
            found = found.narrowed(Bracket(relaxed.lower_bound(answer)))
        return found

    @cached_property
    def _null(self) -> float:
        view = self._view
        F = view.X[:, np.flatnonzero(view.weights == 0)]
        return float(np.linalg.norm(view.y - F @ _fit(F, view.y, view.p), view.p))


def _norm_gradient(r: Array, p: float) -> Array:
    """Return a positive multiple of a subgradient of the p-norm at r."""
    if p == 2:
        return r
    if p == 1:
        return np.sign(r)
    return np.sign(r) * (np.abs(r) == np.abs(r).max())


def _fit(F: Matrix, y: Array, p: float) -> Array:
    """A minimiser of ‖Fw − y‖_p."""
    n, k = F.shape
    if not k:
        return np.zeros(0)
    if p == 2:
        return arrays.least_squares(F, y)
    F, slack = sp.csr_array(F), sp.eye_array(n) if p == 1 else sp.csr_array(np.ones((n, 1)))
    costs = np.append(np.zeros(k), np.ones(slack.shape[1]))
    rows = sp.block_array([[F, -slack], [-F, -slack]])
    return scipy.optimize.linprog(costs, rows, np.append(y, -y), bounds=(None, None)).x[:k]
