"""Score answers to a `Composite`."""

from functools import cached_property

import numpy as np

from msbench import Answer, ConvexScorer, Scorer
from msbench_problems.arrays import EPSILON, Array
from msbench_problems.certificate import Certificate
from msbench_problems.composite import Composite
from msbench_problems.dataset import Dataset
from msbench_problems.null_model import null_model


class ModelScorer(Scorer):
    """The objective of a linear model, and how well it predicts and recovers the truth."""

    def __init__(self, problem: Composite, data: Dataset) -> None:
        self.problem, self.shape = problem, problem.shape
        self._truth, self._test = data.w_true, (data.X_test, data.y_test)

    def objective(self, w: Array) -> float:
        return self.problem.value(w)

    def metrics(self, w: Array) -> dict[str, float]:
        coefficients, offset = (w[:-1], w[-1]) if self.problem.intercept else (w, 0.0)
        found: dict[str, float] = {"nonzeros": int(np.count_nonzero(coefficients))}
        if self._truth is not None and self._truth.shape == coefficients.shape:
            found["distance"] = float(np.linalg.norm(coefficients - self._truth))
            found["support_recovered"] = np.array_equal(coefficients != 0, self._truth != 0)
        X, y = self._test
        if X is not None:
            z = X @ coefficients + offset
            wrong = (z > 0) != (y > 0) if self.problem.loss.classifies else (z - y) ** 2
            found["test_error"] = float(np.mean(wrong))
        return found


class CertifiedScorer(ModelScorer, ConvexScorer):
    """The scorer of any convex `Composite`."""

    def lower_bound(self, answer: Answer) -> float:
        problem = self.problem
        if answer.dual is None:
            u = problem.loss.derivative(problem.predict(answer.w), problem.y)
        else:
            dual = np.asarray(answer.dual, dtype=np.float64)
            if dual.shape != problem.y.shape:
                raise ValueError(f"the dual point has shape {dual.shape}, not {problem.y.shape}")
            u = -dual * problem.y if problem.loss.classifies else -dual
        return self._certificate.bound(u)

    def null_objective(self) -> float:
        return self._null[0]

    def rounding(self) -> float:
        return self._null[1]

    @cached_property
    def _certificate(self) -> Certificate:
        return Certificate(self.problem)

    @cached_property
    def _null(self) -> tuple[float, float]:
        """The null objective, and what rounding its predictions does to the loss."""
        problem, w = self.problem, null_model(self.problem)
        z = problem.predict(w)
        first_order = 8 * EPSILON * np.linalg.norm(z * problem.loss.derivative(z, problem.y))
        second_order = (1000 * EPSILON * np.linalg.norm(z)) ** 2
        return problem.value(w), float(first_order + second_order)
