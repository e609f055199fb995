"""Block coordinate descent for group penalties (Tseng and Yun, 2009; Qin, Scheinberg and Goldfarb,
2013): on each group in turn, a proximal step under a diagonal bound on that group's Hessian."""

import math
from collections.abc import Iterator

import numpy as np

from msbench import solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite, Loss, arrays
from msbench_problems.arrays import Array
from msbench_problems.penalties import GroupL1
from msbench_solvers.kernels.anderson import DEPTH, extrapolate
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.lines import Lines, columns
from msbench_solvers.kernels.products import move, squared_norm

#: The bound of a group with more features than this is its largest eigenvalue. Gershgorin's, which
#: suits columns of unequal lengths, would be loose and slow to find.
_WIDE = 16


class _Blocks(Struct):
    X: Lines
    y: Array
    loss: Loss
    #: Group k has the features members[starts[k]:starts[k + 1]], and a penalty of this strength.
    members: Array
    starts: Array
    strengths: Array
    #: The diagonal bound, in the order of `members`. It is NaN until its group is first needed.
    curvatures: Array
    #: The point, Xw, and the loss's derivative there.
    w: Array
    z: Array
    derivative: Array
    #: Room for a column, which is zero between uses.
    zeros: Array


@solver(layout="columns")
def block_cd(problem: Composite) -> Iterator[Array]:
    """Block coordinate descent. A step is a sweep, more over the groups in use, and a jump."""
    penalty, smoothness = problem.penalty_as(GroupL1), problem.require_smoothness()
    problem.require_one_target()
    problem, restore = centred(problem)
    members = np.argsort(penalty.groups, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(penalty.groups)))
    strengths = problem.lam * penalty.weights[members[starts[:-1]]]
    curvatures, w = np.full(len(members), np.nan), problem.start()
    z, X, y, loss = problem.predict(w), columns(problem.X), problem.y, problem.loss
    vectors = w, z, loss.derivative(z, y), np.zeros(len(y))
    blocks = _Blocks(X, y, loss, members, starts, strengths, curvatures, *vectors)
    history, lengths = np.empty((DEPTH + 1, len(w))), np.empty(len(w))
    while True:
        for sweep in range(DEPTH + 1):
            k = 0
            while (k := _sweep(blocks, k, sweep == 0)) < len(strengths):
                wide = slice(starts[k], starts[k + 1])
                norm = arrays.squared_spectral_norm(problem.X[:, members[wide]])
                curvatures[wide] = smoothness * norm
            history[sweep] = w
        lengths[members] = np.sqrt(np.fmax(curvatures, 0.0))
        if extrapolate(history, lengths):
            predictions = problem.predict(history[0])
            if problem.value(history[0], predictions) < problem.value(w):
                w[:], z[:] = history[0], predictions
                blocks.derivative[:] = loss.derivative(z, y)
        yield restore(w)


@kernel
def _sweep(blocks: _Blocks, first: int, visits_all: bool) -> int:
    """Update the groups from `first` on, or those of them in use, and return the one reached.

    It stops early at a wide group whose bound is not known yet, for the caller to compute it.
    """
    X, w, scratch = blocks.X, blocks.w, np.empty(len(blocks.w))
    for k in range(first, len(blocks.strengths)):
        start, stop, strength = blocks.starts[k], blocks.starts[k + 1], blocks.strengths[k]
        features, bounds = blocks.members[start:stop], blocks.curvatures[start:stop]
        pulls, square, is_in_use = scratch[start:stop], 0.0, False
        for j in features:
            is_in_use |= w[j] != 0
        for m in range(len(features) if is_in_use or visits_all else 0):
            pulls[m] = -X.dot(features[m], blocks.derivative)
            square += pulls[m] ** 2
        if not is_in_use and square <= strength**2:
            continue
        if math.isnan(bounds[0]):
            if len(features) > _WIDE:
                return k
            _bound_hessian(blocks, features, bounds)
        for m, j in enumerate(features):
            pulls[m] += bounds[m] * w[j]
        norm = _norm_of_minimiser(pulls, bounds, strength)
        for m, j in enumerate(features):
            new = pulls[m] / (bounds[m] + strength / norm) if norm > 0 and bounds[m] > 0 else 0.0
            move(X, j, new - w[j], blocks.loss, blocks.y, blocks.z, blocks.derivative)
            w[j] = new
    return len(blocks.strengths)


@kernel
def _bound_hessian(blocks: _Blocks, features: Array, out: Array) -> None:
    """Apply Gershgorin's theorem to the Gram matrix of the columns at unit length."""
    X, column, lengths = blocks.X, blocks.zeros, np.empty(len(features))
    for m, j in enumerate(features):
        out[m] = squared_norm(X, j)
        lengths[m] = math.sqrt(out[m])
    for m, j in enumerate(features):
        X.add(j, 1.0, column)
        for other in range(m):
            product = abs(X.dot(features[other], column))
            if product > 0:
                out[m] += product * (lengths[m] / lengths[other])
                out[other] += product * (lengths[other] / lengths[m])
        X.add(j, -1.0, column)
    for m in range(len(out)):
        out[m] *= blocks.loss.smoothness()


@kernel
def _norm_of_minimiser(pulls: Array, bounds: Array, strength: float) -> float:
    """Give ‖v‖ at the minimiser of Σ (bounds v²/2 − pulls v) + strength ‖v‖, or 1 at no strength.

    That is the t with ‖pulls / (bounds t + strength)‖ = 1. The inverse of the left side is concave
    in t, so Newton's method on it rises to the root (Moré and Sorensen, 1983).
    """
    t = 0.0
    for _ in range(50 if strength > 0 else 0):
        square = slope = 0.0
        for m in range(len(pulls)):
            inverse = 1 / (bounds[m] * t + strength)
            square += (pulls[m] * inverse) ** 2
            slope += (pulls[m] * inverse) ** 2 * bounds[m] * inverse
        step = square * (math.sqrt(square) - 1) / slope if square > 1 and slope > 0 else 0.0
        t += step
        if step <= 1e-8 * t:
            break
    return t if strength > 0 else 1.0
