"""Score answers to a `Composite`."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from msbench import Answer, Bracket, ConvexScorer, PathScorer, Scorer
from msbench_problems import arrays, distant_columns
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.certificate import Certificate, certificate_of
from msbench_problems.composite import Composite
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Poisson
from msbench_problems.multiclass import Multiclass
from msbench_problems.null_model import gradient_scale, null_predictions
from msbench_problems.penalties import Separable
from msbench_problems.refinement.search import bracket_near
from msbench_problems.residual import accurate_residual

#: Squares are summed again from an accurate residual if rounding may pass this fraction of them.
_COARSE = 1e-11
#: Longer vectors than this do not make the batches of a path any smaller.
_WIDEST = 50_000


def dual_point(answer: Answer, shape: tuple[int, ...]) -> Array:
    """An answer's dual point, checked for its shape."""
    dual = np.asarray(answer.dual, dtype=np.float64)
    if dual.shape != shape:
        raise ValueError(f"the dual point has shape {dual.shape}, not {shape}")
    return dual


class ModelScorer(Scorer):
    """The objective of a linear model, and how well it predicts and recovers the truth."""

    #: The cached properties that do not depend on lam, which the points of a path share.
    _shared: ClassVar[tuple[str, ...]] = ()

    def __init__(self, problem: Composite, data: Dataset) -> None:
        # Taking y's mean off y and the intercept keeps a large one from cancelling digits.
        shifts = problem.absorbs_offset
        self._offset = problem.y.mean(axis=0) if shifts else None
        self._target_size = float(np.linalg.norm(problem.y))
        self.problem = replace(problem, y=problem.y - self._offset) if shifts else problem
        self.shape, self._unshifted = problem.shape, problem
        self._features = data.X.shape[1]
        self._truth, self._test = data.w_true, (data.X_test, data.y_test)

    def at_ratio(self, ratio: float) -> Self:
        """Give the scorer of the same problem at this multiple of its lam. This one is unused."""
        other = copy.copy(self)
        vars(other).update({name: getattr(self, name) for name in self._shared})
        other.problem = self.problem.at_ratio(ratio)
        return other

    def objective(self, w: Array) -> float:
        return self.problem.value(self._shifted(w))

    def _shifted(self, w: Array) -> Array:
        """An answer, as a point of `self.problem`."""
        return w if self._offset is None else np.concatenate([w[:-1], [w[-1] - self._offset]])

    def metrics(self, w: Array) -> dict[str, float]:
        coefficients, offset = (w[:-1], w[-1]) if len(w) > self._features else (w, 0.0)
        found: dict[str, float] = {"nonzeros": int(np.count_nonzero(coefficients))}
        if w.ndim > 1:
            found["features"] = int(np.count_nonzero(coefficients.any(axis=1)))
        if self._truth is not None and self._truth.shape == coefficients.shape:
            found["distance"] = float(np.linalg.norm(coefficients - self._truth))
            found["support_recovered"] = np.array_equal(coefficients != 0, self._truth != 0)
        X, y = self._test
        if X is not None:
            z = X @ coefficients + offset
            if isinstance(self.problem.loss, Multiclass):
                errors = y[np.arange(len(y)), z.argmax(axis=1)] == 0
            elif isinstance(self.problem.loss, Poisson):
                errors = (np.exp(z) - y) ** 2
            elif self.problem.loss.classifies:
                errors = np.where(z > 0, 1.0, -1.0) != y
            else:
                errors = (z - y) ** 2
            found["test_error"] = float(np.mean(errors))
        return found


class StationaryScorer(ModelScorer):
    """`error` is the distance from stationarity, relative to the gradient at the null model."""

    _shared = "_scale", "_oracle_metrics"

    def error(self, w: Array) -> float:
        problem = self.problem
        gradient = problem.gradient(self._shifted(w))
        violation = problem.penalty.violation(w, gradient, problem.lam)
        if not w[problem.penalty.weights > 0].any():
            violation = max(violation, self._best_move_from_null(gradient))
        return violation / self._scale

    def metrics(self, w: Array) -> dict[str, float]:
        return super().metrics(w) | self._oracle_metrics

    def _best_move_from_null(self, gradient: Array) -> float:
        """Return the largest proximal move of one coordinate from the null model, as a gradient.

        Under a penalty with infinite slope at 0, such as Lp, the null model is stationary on any
        data. So it counts as a solution only if no single coordinate can leave it with a gain.
        """
        problem, penalty = self.problem, self.problem.penalty
        if not isinstance(penalty, Separable) or np.isfinite(penalty.slope(np.zeros(1))).all():
            return 0.0
        squares = arrays.squared_norms(problem.X, axis=1)
        if problem.intercept:  # It follows the coordinate, which is the same as centring.
            squares -= np.asarray(problem.X.sum(axis=0)) ** 2 / problem.X.shape[0]
        curvatures = np.maximum(problem.loss.smoothness() * squares, 1e-300)
        strongest = np.argsort(np.abs(gradient) / np.sqrt(curvatures) * (squares > 0))[-100:]
        return max(
            abs(penalty.prox_one(j, gradient[j] / L, problem.lam / L)) * L
            for j, L in zip(strongest, curvatures[strongest], strict=True)
        )

    @cached_property
    def _scale(self) -> float:
        return gradient_scale(self._unshifted)

    @cached_property
    def _oracle_metrics(self) -> dict[str, float]:
        """How near least squares on the true support comes, which no method can expect to beat."""
        problem, truth = self.problem, self._truth
        if truth is None or not problem.loss.quadratic or not truth.any():
            return {}
        support = np.flatnonzero(np.append(truth, 1.0) if problem.intercept else truth)
        w = np.zeros(self.shape)
        w[support] = arrays.least_squares(problem.X[:, support], problem.y)
        return {"oracle_distance": float(np.linalg.norm(w[: len(truth)] - truth))}


class CertifiedScorer(ModelScorer, ConvexScorer):
    """The scorer of any convex `Composite`."""

    _shared = "_null", "_negligible", "_data_length", "_column_lengths"

    def __init__(self, problem: Composite, data: Dataset, excluded: Array | None = None) -> None:
        """`excluded` lists the features whose coefficients must be zero."""
        super().__init__(problem, data)
        self._excluded, self._centres = excluded, None
        if problem.intercept and (centres := distant_columns.distant_centres(problem.X)).any():
            X = distant_columns.without_centres(problem.X, centres)
            self.problem, self._centres = replace(self.problem, X=X), centres

    def at_ratio(self, ratio: float) -> Self:
        other = super().at_ratio(ratio)
        vars(other)["_certificate"] = self._certificate.along_path(other.problem)
        return other

    def objective(self, w: Array) -> float:
        return self._value(self._shifted(w))

    def feasible(self, w: Array) -> bool:
        return self._excluded is None or not w[self._excluded].any()

    def lower_bound(self, answer: Answer) -> float:
        problem = self.problem
        z = problem.predict(self._shifted(answer.w)) if answer.dual is None else None
        return self._certificate.bound(self._derivative(answer, z))

    @staticmethod
    def brackets(
        points: Sequence["CertifiedScorer"], answers: Sequence[Answer], with_bounds: bool
    ) -> list[Bracket]:
        """Score points of one path, with two matrix products in place of two passes for each."""
        problem = points[0].problem
        rows = np.array([points[0]._shifted(answer.w) for answer in answers])
        predictions = np.ascontiguousarray(problem.predict(rows.T).T)
        values = [p._value(w, z) for p, w, z in zip(points, rows, predictions, strict=True)]
        if not with_bounds:
            return [Bracket(upper=value) for value in values]
        for point, answer, z in zip(points, answers, predictions, strict=True):
            z[:] = point._certificate.feasible(point._derivative(answer, z))
        duals, gradients = predictions, np.ascontiguousarray(predictions @ problem.X)
        return [
            Bracket(point._certificate.bound_at(u, gradient), value)
            for point, u, gradient, value in zip(points, duals, gradients, values, strict=True)
        ]

    def null_objective(self) -> float:
        return self._null[0]

    def rounding(self) -> float:
        return self._null[1]

    def negligible(self) -> float:
        return self._negligible

    @cached_property
    def _negligible(self) -> float:
        problem = self.problem
        if problem.loss.quadratic:
            # The residual matches what there is to fit to twelve digits, or y to its last bit.
            size = 1000 * float(np.linalg.norm(problem.y)) + self._target_size
            return (EPSILON * size) ** 2
        # The null model of counts that are all zero nears an objective of 0 without end.
        start = len(problem.y) if isinstance(problem.loss, Poisson) else 0.0
        size = super().negligible() + 16 * EPSILON * start
        # Leaving the null model costs a penalty, so the optimum is zero only if that model fits.
        return 0.0 if problem.lam > 0 and abs(self.null_objective()) > size else size

    def refine(self, answer: Answer) -> Bracket:
        if not (np.isfinite(answer.w).all() and np.isfinite(self.objective(answer.w))):
            return Bracket()
        return bracket_near(self.problem, self._shifted(answer.w), self._value, self._residual)

    def _shifted(self, w: Array) -> Array:
        w = super()._shifted(w)
        if self._centres is None:
            return w
        return distant_columns.with_centres_in_intercept(w, self._centres)

    def _derivative(self, answer: Answer, z: Array | None) -> Array:
        """The loss's derivative as an answer's dual point gives it, or else its predictions z."""
        loss, y = self.problem.loss, self.problem.y
        if answer.dual is None:
            return loss.derivative(z, y)
        return dual_point(answer, y.shape) * loss.dual_signs(y)

    def _value(self, w: Array, z: Array | None = None) -> float:
        """The objective at a point of `self.problem`. Pass z = Xw if it is at hand."""
        problem = self.problem
        if not problem.loss.quadratic:
            return problem.value(w, z)
        loss = problem.loss_at(problem.predict(w) if z is None else z)
        penalty = problem.lam * problem.penalty.value(w)

        def is_coarse(column_lengths: Array | float) -> bool:
            unit = EPSILON * float(np.linalg.norm(w.T * column_lengths))
            return unit * (math.sqrt(2 * loss) + unit) > _COARSE * (loss + penalty)

        if is_coarse(self._data_length) and is_coarse(self._column_lengths):
            loss = float(np.sum(self._residual(w) ** 2)) / 2
        return loss + penalty

    def _residual(self, w: Array) -> Array:
        """An accurate Xw − y at a point of `self.problem`, free of the rounding of y's shift."""
        residual = accurate_residual(self.problem.X, w, self.problem.y)
        return residual if self._offset is None else residual - self._shift_error

    @cached_property
    def _shift_error(self) -> Array:
        """What rounding took from y − offset (Knuth's two-sum)."""
        y, shifted = self._unshifted.y, self.problem.y
        taken = shifted - y
        return (y - (shifted - taken)) - (self._offset + taken)

    @cached_property
    def _data_length(self) -> float:
        """The norm of all of X, which is above each column's, and is quicker to find."""
        X = self.problem.X
        return float(np.linalg.norm(X.data if sp.issparse(X) else X.ravel("K")))

    @cached_property
    def _column_lengths(self) -> Array:
        return np.sqrt(arrays.squared_norms(self.problem.X, axis=1))

    @cached_property
    def _certificate(self) -> Certificate:
        return certificate_of(self.problem)

    @cached_property
    def _null(self) -> tuple[float, float]:
        """The null objective, and what rounding its predictions does to the loss."""
        problem, z = self.problem, null_predictions(self.problem)
        first_order = 8 * EPSILON * np.linalg.norm(z * problem.loss.derivative(z, problem.y))
        if isinstance(problem.loss, Poisson):  # Its two terms cancel each other.
            first_order += 8 * EPSILON * np.linalg.norm(z * problem.y)
        value, rounding_unit = problem.loss_at(z), EPSILON * self._target_size
        # Where y leaves nothing to fit, an answer must match it to twelve digits, not to all.
        second_order = (
            (1000 * rounding_unit) ** 2 if abs(value) <= (8 * rounding_unit) ** 2 else 0.0
        )
        return value, float(first_order + second_order)


class CertifiedPathScorer(PathScorer):
    """Scores as many points together as fit a small temporary array."""

    points: Sequence[CertifiedScorer]

    def brackets(self, answers: Sequence[Answer], with_bounds: bool) -> list[Bracket]:
        width = min(max(self.points[0].problem.X.shape), _WIDEST)
        return [
            bracket
            for part in arrays.blocks(len(answers), width)
            for bracket in CertifiedScorer.brackets(self.points[part], answers[part], with_bounds)
        ]
