"""Score answers to a `Composite`."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from msbench import Answer, ConvexScorer, Scorer
from msbench_problems import arrays
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.certificate import Certificate, certificate_of
from msbench_problems.composite import Composite
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Poisson
from msbench_problems.multiclass import Multiclass
from msbench_problems.null_model import gradient_scale, null_model
from msbench_problems.penalties import Separable


def dual_point(answer: Answer, shape: tuple[int, ...]) -> Array:
    """An answer's dual point, checked for its shape."""
    dual = np.asarray(answer.dual, dtype=np.float64)
    if dual.shape != shape:
        raise ValueError(f"the dual point has shape {dual.shape}, not {shape}")
    return dual


class ModelScorer(Scorer):
    """The objective of a linear model, and how well it predicts and recovers the truth."""

    def __init__(self, problem: Composite, data: Dataset) -> None:
        # Squares depend on y and the intercept through their difference alone. Taking y's mean
        # off both keeps a large one from cancelling the objective's digits.
        shifts = problem.intercept and problem.loss.quadratic
        self._offset = problem.y.mean(axis=0) if shifts else None
        self._target_size = float(np.linalg.norm(problem.y))
        self.problem = replace(problem, y=problem.y - self._offset) if shifts else problem
        self.shape, self._unshifted = problem.shape, problem
        self._features = data.X.shape[1]
        self._truth, self._test = data.w_true, (data.X_test, data.y_test)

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
                wrong = y[np.arange(len(y)), z.argmax(axis=1)] == 0
            elif isinstance(self.problem.loss, Poisson):
                wrong = (np.exp(z) - y) ** 2
            elif self.problem.loss.classifies:
                wrong = np.where(z > 0, 1.0, -1.0) != y
            else:
                wrong = (z - y) ** 2
            found["test_error"] = float(np.mean(wrong))
        return found


class StationaryScorer(ModelScorer):
    """`error` is the distance from stationarity, relative to the gradient at the null model."""

    def error(self, w: Array) -> float:
        problem = self.problem
        gradient = problem.gradient(self._shifted(w))
        violation = problem.penalty.violation(w, gradient, problem.lam)
        if not w[problem.penalty.weights > 0].any():
            violation = max(violation, self._best_move_from_null(gradient))
        return violation / self._scale

    def metrics(self, w: Array) -> dict[str, float]:
        return super().metrics(w) | self._oracle

    def _best_move_from_null(self, gradient: Array) -> float:
        """Under a penalty with infinite slope at 0, such as Lp, the null model is stationary on
        any data. It counts only if no single coordinate can leave it with a gain."""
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
    def _oracle(self) -> dict[str, float]:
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

    def lower_bound(self, answer: Answer) -> float:
        problem = self.problem
        if answer.dual is None:
            u = problem.loss.derivative(problem.predict(self._shifted(answer.w)), problem.y)
        else:
            u = dual_point(answer, problem.y.shape) * problem.loss.dual_signs(problem.y)
        return self._certificate.bound(u)

    def null_objective(self) -> float:
        return self._null[0]

    def rounding(self) -> float:
        return self._null[1]

    @cached_property
    def _certificate(self) -> Certificate:
        return certificate_of(self.problem)

    @cached_property
    def _null(self) -> tuple[float, float]:
        """The null objective, and what rounding its predictions does to the loss."""
        problem, w = self.problem, null_model(self.problem)
        z = problem.predict(w)
        first_order = 8 * EPSILON * np.linalg.norm(z * problem.loss.derivative(z, problem.y))
        value, grain = problem.value(w), EPSILON * self._target_size
        # Where y leaves nothing to fit, an answer must match it to twelve digits, not to all.
        second_order = (1000 * grain) ** 2 if abs(value) <= (8 * grain) ** 2 else 0.0
        return value, float(first_order + second_order)
