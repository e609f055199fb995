"""Narrow the bracket of a `Composite`'s optimum, by every method that suits its loss and penalty.

The methods only propose points. A `Certificate` checks each dual point, and the scorer evaluates
each primal one, so a method that fails costs tightness and nothing else.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from msbench import Bracket, Unsupported
from msbench_problems import arrays
from msbench_problems.arrays import Array
from msbench_problems.certificate import Certificate, certificate_of
from msbench_problems.composite import Composite
from msbench_problems.losses import PiecewiseQuadratic
from msbench_problems.penalties import L1, L2, l1_share
from msbench_problems.refinement.kinks import kink_points
from msbench_problems.refinement.newton import newton_points

#: A feature's penalty is weak if its slope is below this fraction of the largest gradient that the
#: loss could have there.
_WEAK = 1e-7


def bracket_near(
    problem: Composite,
    w: Array,
    objective: Callable[[Array], float],
    residual: Callable[[Array], Array],
) -> Bracket:
    """Bracket the optimum with the bounds and the objectives of points near w.

    `objective` and `residual` give accurate values at a point.
    """
    loss, certificate, found = problem.loss, certificate_of(problem), Bracket()
    l1_ratio = l1_share(problem.penalty) if problem.y.ndim == 1 else None
    is_plain = problem.y.ndim == 1 and isinstance(problem.penalty, (L1, L2))
    # A penalty need not have a subgradient, and a factorisation may fail on a wild answer.
    with suppress(Unsupported, np.linalg.LinAlgError):
        if l1_ratio is not None and loss.differentiable:
            for point, u in newton_points(problem, w, l1_ratio):
                lower = certificate.bound_near(
                    point, u, residual(point) if loss.quadratic else None
                )
                found = found.narrowed(Bracket(lower, objective(point)))
                w = point  # The methods below start from where this one ends.
        if is_plain and isinstance(loss, PiecewiseQuadratic) and not loss.quadratic:
            for point, u in kink_points(problem, w):
                found = found.narrowed(Bracket(certificate.bound_near(point, u), objective(point)))
        if loss.differentiable:
            u = loss.derivative(problem.predict(w), problem.y)
            # Each of these two costs a least-squares fit, which ordinary penalties have no need of.
            if (weak := _weakly_penalised(problem, w, u)).any():
                found = found.narrowed(Bracket(_without_penalties(problem, weak, u)))
            # The rounding error of a residual follows the size of y, and not its own.
            if loss.quadratic and _weakly_penalised(problem, w, problem.y).any():
                found = found.narrowed(Bracket(_on_support(problem, certificate, w, u)))
    return found


def _weakly_penalised(problem: Composite, w: Array, u: Array) -> Array:
    """Which features have a penalty that is tiny beside X'u, for derivatives as large as u."""
    weights = problem.penalty.weights
    penalised = problem.lam * weights > 0
    slopes = np.abs(problem.penalty.subgradient(w))[penalised].T / weights[penalised]
    penalty_slopes = problem.lam * weights * (slopes.max(initial=0.0) or 1.0)
    largest_gradient = np.sqrt(arrays.squared_norms(problem.X, axis=1)) * np.linalg.norm(u)
    return penalised & (penalty_slopes <= _WEAK * largest_gradient)


def _without_penalties(problem: Composite, dropped: Array, u: Array) -> float:
    """The bound of the problem that leaves these features free, whose optimum is no higher."""
    penalty = replace(problem.penalty, weights=np.where(dropped, 0.0, problem.penalty.weights))
    return certificate_of(replace(problem, penalty=penalty)).bound(u)


def _on_support(problem: Composite, certificate: Certificate, w: Array, u: Array) -> float:
    """The bound from the point nearest u that makes w stationary on its support."""
    used = w.reshape(len(w), -1).any(axis=1) | (problem.lam * problem.penalty.weights == 0)
    support = np.flatnonzero(used)
    if not len(support):
        return certificate.bound(u)
    # With columns of one length, no feature's condition is lost beside another's.
    lengths = np.sqrt(arrays.squared_norms(problem.X, axis=1))[support]
    factors = 1 / np.where(lengths > 0, lengths, 1.0)
    A = arrays.scaled(problem.X[:, support], factors, axis=1).T
    penalty_gradient = (problem.lam * problem.penalty.subgradient(w)[support].T * factors).T
    for _ in range(3):  # Each pass removes the rounding error of the one before.
        u = u - arrays.least_squares(A, A @ u + penalty_gradient)
    return certificate.bound_near(w, u)
