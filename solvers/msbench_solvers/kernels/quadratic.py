"""Minimise a quadratic model of the loss, plus a separable penalty, over a few features.

The model is in terms of the change from the current point, with the exact gradient as its linear
term. Its columns can therefore be float32: their rounding perturbs a step by a fraction of that
step, and the caller's next float64 gradient corrects it.
"""

import math
from dataclasses import replace

import numpy as np

from msbench.jit import Struct, kernel
from msbench_problems import Separable
from msbench_problems.arrays import Array
from msbench_solvers.kernels.anderson import DEPTH, extrapolate
from msbench_solvers.kernels.gram import lower_gram
from msbench_solvers.kernels.lines import DenseLines, Lines
from msbench_solvers.kernels.shuffle import shuffle


class Model(Struct):
    """gradient·d + ‖Σ norms[k] d[k] columns[k]‖²/2 + lam · penalty(v), where v has moved by d."""

    columns: Lines
    norms: Array
    gradient: Array
    penalty: Separable
    lam: float
    #: The order of a sweep, and the random state that shuffles it.
    order: Array
    state: Array
    #: The largest squared move of any sweep so far. It is an array so that kernels can change it.
    largest: Array


@kernel
def gather(
    X: Lines, chosen: Array, root: Array, centre: bool, out: Lines, norms: Array, means: Array
) -> None:
    """Copy the chosen columns to `out`, scale their rows by `root`, and give them unit length.

    With `centre`, each column that stores all of its entries first has its weighted mean
    subtracted, except the last, which is the intercept's. `norms` and `means` receive the lengths
    and the means.
    """
    mass = 0.0
    for i in range(len(root)):
        mass += root[i] ** 2
    for place in range(len(chosen)):
        j, mean, square = chosen[place], 0.0, 0.0
        if centre and place < len(chosen) - 1 and X.size(j) == len(root):
            for k in range(X.size(j)):
                mean += X.value(j, k) * root[k] ** 2
            mean /= mass
        for k in range(X.size(j)):
            square += ((X.value(j, k) - mean) * root[X.index(j, k)]) ** 2
        norms[place], means[place] = math.sqrt(square), mean
        factor = 1 / norms[place] if square > 0 else 0.0
        for k in range(X.size(j)):
            i = X.index(j, k)
            out.put(place, k, i, (X.value(j, k) - mean) * root[i] * factor)


def price_of_compression(model: Model, length: int) -> float:
    """Estimate the cost of `compressed`, in the unit of `descend`'s work: entries read.

    The cost is infinite if compressing would gain little.
    """
    entries = model.columns.values.size
    if entries < 3 * len(model.norms) ** 2:
        return math.inf
    return entries * (4 + entries / length / (8 if model.columns.dense else 2)) + 100_000


def compressed(model: Model, length: int, moved: Array) -> tuple[Model, Array]:
    """The same model on the Cholesky factor of the columns' Gram matrix, and its fit at `moved`."""
    gram = lower_gram(model.columns.as_columns(length), np.ones(length))
    factor = np.linalg.cholesky(gram + 1e-10 * np.eye(len(gram)))  # Columns may be dependent.
    fit = (moved * model.norms) @ factor
    return replace(model, columns=DenseLines(factor.astype(np.float32))), fit.astype(np.float32)


@kernel
def descend(
    model: Model,
    v: Array,
    fit: Array,
    history: Array,
    scratch: Array,
    goal: float,
    sweep_options: tuple[bool, float],
) -> tuple[float, int]:
    """Improve v by one sweep over all coordinates, and up to `DEPTH` more over the nonzero ones.

    `sweep_options` holds whether to shuffle, and the step as a multiple of the exact one. Shuffled
    sweeps each take a new order. Otherwise the order is fixed, and an extrapolation follows. `fit`
    is the sum inside the model's norm, and is updated along with `v`.

    Returns the last sweep's move as a fraction of the largest so far, and the number of entries
    read. It returns early once that fraction is at most `goal`.
    """
    (shuffled, relaxation), work = sweep_options, 0
    for sweep in range(DEPTH + 1):
        moved = 0.0
        if shuffled:
            shuffle(model.order, len(v), model.state)
        for k in model.order:
            norm = model.norms[k]
            if norm > 0 and (sweep == 0 or v[k] != 0):
                slope = model.gradient[k] + norm * model.columns.dot(k, fit)
                step = relaxation / (norm * norm)
                new = model.penalty.prox_one(k, v[k] - step * slope, step * model.lam)
                work += model.columns.size(k)
                if new != v[k]:
                    model.columns.add(k, (new - v[k]) * norm, fit)
                    moved += ((new - v[k]) * norm) ** 2
                    v[k] = new
            history[sweep, k] = v[k]
        model.largest[0] = max(model.largest[0], moved)
        relative_move = math.sqrt(moved / model.largest[0]) if moved > 0 else 0.0
        if relative_move <= goal:
            return relative_move, work
    if not shuffled and extrapolate(history, model.norms):
        _keep_if_better(model, v, fit, history[0], scratch)
    return relative_move, work


@kernel
def _keep_if_better(model: Model, v: Array, fit: Array, candidate: Array, scratch: Array) -> None:
    """Move v to the candidate, and update `fit`, if that lowers the model's value."""
    for i in range(len(scratch)):
        scratch[i] = 0
    gain, penalty = 0.0, model.penalty
    for k in range(len(v)):
        if candidate[k] != v[k]:
            model.columns.add(k, (candidate[k] - v[k]) * model.norms[k], scratch)
            gain += model.gradient[k] * (v[k] - candidate[k])
            gain += (
                model.lam
                * penalty.weights[k]
                * (penalty.g(abs(v[k])) - penalty.g(abs(candidate[k])))
            )
    for i in range(len(fit)):
        gain -= np.float64(scratch[i]) * (fit[i] + 0.5 * scratch[i])
    if gain > 0:
        for k in range(len(v)):
            v[k] = candidate[k]
        for i in range(len(fit)):
            fit[i] += scratch[i]
