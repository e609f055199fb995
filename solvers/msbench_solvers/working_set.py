"""Proximal Newton on a growing set of features.

Working sets follow Johnson and Guestrin (2015) and Bertrand and others (2022), and the Newton step
Yuan, Ho and Lin (2012). For the squared loss, one such step solves the restricted problem.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from msbench import solver
from msbench.jit import kernel
from msbench_problems import Composite, Separable
from msbench_problems.arrays import Array
from msbench_solvers.kernels import products, quadratic
from msbench_solvers.kernels.centring import shifted
from msbench_solvers.kernels.lines import Lines, columns

_FIRST_SIZE = 100


@solver(layout="columns")
def working_set(problem: Composite) -> Iterator[Array]:
    """Accelerated coordinate descent on the features that violate optimality most."""
    penalty = problem.penalty_as(Separable)
    problem.require_gradient()
    problem.require_one_target()
    problem, restore = shifted(problem)
    X, y, loss = columns(problem.X), problem.y, problem.loss
    w, z = problem.start(), np.zeros(len(y))
    products.combine(X, np.arange(len(w)), w, z)
    gradient, priority = np.empty(len(w)), np.empty(len(w))
    while True:
        if X.dense:  # BLAS can use several threads.
            gradient = problem.X.T @ loss.derivative(z, y)
        else:
            products.dots(X, loss.derivative(z, y), gradient)
        violation, kept = _prioritise(penalty, problem.lam, w, gradient, priority)
        size = min(len(w), max(_FIRST_SIZE, 2 * kept))
        chosen = np.sort(np.argpartition(priority, -size)[-size:])

        # A nonconvex penalty can make the model jump to a point that no shorter step nears. The
        # loss's largest curvature then gives a model that is an upper bound, and so descends.
        for floor in (0.0,) if penalty.convex else (0.0, problem.require_smoothness()):
            curvature = np.maximum(loss.curvature(z, y), floor)
            step = _newton_step(problem, X, chosen, w, curvature, gradient, violation)
            change = np.zeros(len(y))
            products.combine(X, chosen, step, change)
            length = 1.0 if loss.quadratic else _backtrack(problem, chosen, w, z, step, change)
            if length > 0.01:
                break
        w[chosen] += length * step
        z += length * change
        yield restore(w)


@kernel
def _prioritise(
    penalty: Separable, lam: float, w: Array, gradient: Array, priority: Array
) -> tuple[float, int]:
    """Rank the features. Returns the largest violation, and how many must be in the set."""
    violation, kept = 0.0, 0
    for j in range(len(w)):
        weight = lam * penalty.weights[j]
        pull = weight * penalty.slope(abs(w[j])) if weight > 0 else 0.0
        if w[j] == 0 and penalty.weights[j] > 0:
            priority[j] = abs(gradient[j]) - min(pull, weight)  # Lp pulls infinitely at 0.
            violation = max(violation, abs(gradient[j]) - pull)
        else:
            priority[j] = np.inf
            violation = max(violation, abs(gradient[j] + (pull if w[j] > 0 else -pull)))
            kept += 1
    return violation, kept


def _newton_step(
    problem: Composite,
    X: Lines,
    chosen: Array,
    w: Array,
    curvature: Array,
    gradient: Array,
    violation: float,
) -> Array:
    """The change in w[chosen] that roughly minimises the quadratic model."""
    root = np.sqrt(np.maximum(curvature, 1e-9 * curvature.max() or 1e-9))
    copy, norms, means = X.like(chosen, np.float32), np.empty(len(chosen)), np.empty(len(chosen))
    quadratic.gather(X, chosen, root, problem.intercept, copy, norms, means)
    penalty = replace(problem.penalty_as(Separable), weights=problem.penalty.weights[chosen])
    linear = gradient[chosen] - means * gradient[-1]
    model = quadratic.Model(copy, norms, linear, penalty, problem.lam)

    v, history = w[chosen], np.empty((quadratic.DEPTH + 1, len(chosen)))
    fit, spare = np.zeros(len(root), np.float32), np.empty(len(root), np.float32)
    # Cut the violation to a fraction; go further while that is cheaper than another gradient.
    one_pass, spent = X.values.size + 100_000, 0
    while spent < 50 * one_pass:
        left, work = quadratic.descend(model, v, fit, history, spare)
        spent += work + 10_000
        if left <= violation * (0.3 if spent > one_pass else 1e-3):
            break
    step = v - w[chosen]
    step[-1] -= means @ step
    return step


def _backtrack(
    problem: Composite, chosen: Array, w: Array, z: Array, step: Array, change: Array
) -> float:
    """The longest of the steps 1, 1/2, 1/4, ... that does not raise the objective."""
    before, trial = problem.value(w, z), w.copy()
    for length in 0.5 ** np.arange(40):
        trial[chosen] = w[chosen] + length * step
        if problem.value(trial, z + length * change) <= before + 1e-14 * abs(before):
            return length
    return 0.0
