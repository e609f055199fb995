"""Proximal Newton on a growing set of features.

Working sets follow Johnson and Guestrin (2015) and Bertrand and others (2022), and the Newton step
Yuan, Ho and Lin (2012). For the squared loss, one such step solves the restricted problem.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from msbench import solver
from msbench_problems import Composite, Separable
from msbench_problems.arrays import Array
from msbench_solvers.kernels import anderson, products, quadratic
from msbench_solvers.kernels.centring import shifted
from msbench_solvers.kernels.lines import Lines
from msbench_solvers.kernels.screening import Screen

#: A step sweeps until its moves have shrunk to this fraction of the largest one.
_LOOSE_GOAL = 0.06
#: It aims at this fraction instead while it has cost less than one pass over the data.
_TIGHT_GOAL = 0.02
#: If its model cannot be compressed any further, it costs at most this many passes.
_MOST_PASSES = 24
#: A step's first calls of `quadratic.descend` (its turns) over-relax a convex model by this factor
#: (Young, 1954).
_RELAXED_TURNS, _RELAXATION = 8, 1.4
#: With more features than samples, lam falls to no less than this fraction in a step. Along the
#: directions that leave the loss alone, coordinate descent moves at a speed proportional to lam.
_LARGEST_FALL = 0.1


@solver(layout="columns")
def working_set(problem: Composite) -> Iterator[Array]:
    """Accelerated coordinate descent on the features that violate optimality most."""
    penalty = problem.penalty_as(Separable)
    problem.require_gradient()
    problem.require_one_target()
    problem, restore = shifted(problem)
    goal, y, loss, lam = problem, problem.y, problem.loss, problem.lam
    screen, ratio = Screen(problem.X, penalty, lam), np.inf
    X = screen.columns
    w, z = problem.start(), np.zeros(len(y))
    products.combine(X, np.arange(len(w)), w, z)
    # With a nonconvex penalty lam falls more slowly, since a local minimum keeps early mistakes.
    entry_factor = 0.5 if penalty.convex else 1.0
    while True:
        chosen = screen.choose(w, loss.derivative(z, y))
        if ratio > 1:  # Continuation: a set that lacks strong features would overfit at lam itself.
            entry = entry_factor * screen.entry_ratio(chosen)
            if penalty.concave and penalty.convex and len(chosen) > len(y):
                entry = max(entry, _LARGEST_FALL * _fitted_ratio(penalty, lam, chosen, screen))
            ratio = max(1.0, min(0.7 * ratio, entry))
            problem = goal.at_ratio(ratio)

        # A nonconvex penalty can make the model jump to a point that no shorter step nears. The
        # loss's largest curvature then gives a model that is an upper bound, and so descends.
        for floor in (0.0,) if penalty.convex else (0.0, problem.require_smoothness()):
            curvature = np.maximum(loss.curvature(z, y), floor)
            step = _newton_step(problem, X, chosen, w, curvature, screen.gradient)
            change = np.zeros(len(y))
            products.combine(X, chosen, step, change)
            length = 1.0 if loss.quadratic else _backtrack(problem, chosen, w, z, step, change)
            if length > 0.01:
                break
        w[chosen] += length * step
        z += length * change
        yield restore(w)


def _fitted_ratio(penalty: Separable, lam: float, chosen: Array, screen: Screen) -> float:
    """The least multiple of lam whose L1 penalty balances the gradient of the chosen features."""
    strengths = lam * penalty.weights[chosen]
    ratios = np.abs(screen.gradient[chosen])[strengths > 0] / strengths[strengths > 0]
    return float(ratios.max(initial=0.0))


def _newton_step(
    problem: Composite, X: Lines, chosen: Array, w: Array, curvature: Array, gradient: Array
) -> Array:
    """Return the change in w[chosen] that roughly minimises the quadratic model."""
    root = np.sqrt(np.maximum(curvature, 1e-9 * curvature.max() or 1e-9))
    scaled_columns = X.like(chosen, np.float32)
    norms, means = np.empty(len(chosen)), np.empty(len(chosen))
    quadratic.gather(X, chosen, root, problem.intercept, scaled_columns, norms, means)
    penalty = replace(problem.penalty_as(Separable), weights=problem.penalty.weights[chosen])
    linear = gradient[chosen] - means * gradient[-1]
    order, state = np.arange(len(chosen), dtype=np.uint32), np.ones(1, np.uint64)
    model = quadratic.Model(
        scaled_columns, norms, linear, penalty, problem.lam, order, state, np.zeros(1)
    )

    v, history = w[chosen], np.empty((anderson.DEPTH + 1, len(chosen)))
    fit, scratch = np.zeros(len(root), np.float32), np.empty(len(root), np.float32)
    one_pass, spent, goal = X.values.size + 100_000, 0, _TIGHT_GOAL
    compression_cost = quadratic.price_of_compression(model, len(root))
    for turn in count():
        if spent > compression_cost:
            model, fit = quadratic.compressed(model, len(root), v - w[chosen])
            scratch, compression_cost, spent = np.empty_like(fit), np.inf, 0
        # Sparse columns tend to overlap with one sign, where a fixed order is slow and a random
        # one fast. If that has not sufficed, extrapolation gets every other turn.
        shuffled = not model.columns.dense and (turn < 3 or turn % 2 == 0)
        relaxed = penalty.convex and turn < _RELAXED_TURNS
        sweep_options = shuffled, _RELAXATION if relaxed else 1.0
        relative_move, work = quadratic.descend(
            model, v, fit, history, scratch, goal, sweep_options
        )
        spent += work + 10_000
        goal = _LOOSE_GOAL if spent > one_pass else _TIGHT_GOAL
        is_over_budget = spent > _MOST_PASSES * one_pass and compression_cost == np.inf
        if relative_move <= goal or is_over_budget:
            break
    step = v - w[chosen]
    step[-1] -= means @ step
    return step


def _backtrack(
    problem: Composite, chosen: Array, w: Array, z: Array, step: Array, change: Array
) -> float:
    """The longest of the steps 1, 1/2, 1/4, ... that does not raise the objective."""
    before, trial = problem.value(w, z), w.copy()
    for length in 0.5 ** np.arange(100):
        trial[chosen] = w[chosen] + length * step
        if problem.value(trial, z + length * change) <= before + 1e-14 * abs(before):
            return length
    return 0.0
