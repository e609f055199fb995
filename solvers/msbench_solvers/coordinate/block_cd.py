"""Block coordinate descent for group penalties (Tseng and Yun, 2009; Qin, Scheinberg and Goldfarb,
2013): a proximal gradient step on each group in turn, with that group's own step size."""

from collections.abc import Iterator

import numpy as np

from msbench import solver
from msbench.jit import Struct, kernel
from msbench_problems import Composite, Loss, arrays
from msbench_problems.arrays import Array
from msbench_problems.penalties import GroupL1
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.lines import Lines, columns
from msbench_solvers.kernels.products import move


class _Blocks(Struct):
    X: Lines
    y: Array
    loss: Loss
    #: Group k has the features members[starts[k]:starts[k + 1]], the penalty strengths[k] · norm,
    #: and the Lipschitz constant curvatures[k], which is found when the group is first needed.
    members: Array
    starts: Array
    strengths: Array
    curvatures: Array


@solver(layout="columns")
def block_cd(problem: Composite) -> Iterator[Array]:
    """Block coordinate descent over the groups. A step is one sweep, and more over those in use."""
    penalty, smoothness = problem.penalty_as(GroupL1), problem.require_smoothness()
    problem.require_one_target()
    problem, restore = centred(problem)
    members = np.argsort(penalty.groups, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(penalty.groups)))
    strengths = problem.lam * penalty.weights[members[starts[:-1]]]
    curvatures = np.full(len(strengths), np.nan)
    blocks = _Blocks(
        columns(problem.X), problem.y, problem.loss, members, starts, strengths, curvatures
    )

    w, scratch = problem.start(), np.empty(np.diff(starts).max())
    z = problem.predict(w)
    derivative = problem.loss.derivative(z, problem.y)
    all_groups = np.arange(len(strengths))
    while True:
        chosen = all_groups
        for _ in range(5):
            done = 0
            while (done := _sweep(blocks, chosen, done, w, z, derivative, scratch)) < len(chosen):
                k = chosen[done]
                block = problem.X[:, members[starts[k] : starts[k + 1]]]
                curvatures[k] = smoothness * arrays.squared_spectral_norm(block)
            chosen = np.unique(penalty.groups[w != 0])
        yield restore(w)


@kernel
def _sweep(
    blocks: _Blocks,
    chosen: Array,
    first: int,
    w: Array,
    z: Array,
    derivative: Array,
    scratch: Array,
) -> int:
    """Update the groups chosen[first:], and return the position that was reached.

    It stops early at a group whose curvature is not known yet, for the caller to compute it.
    """
    X, loss = blocks.X, blocks.loss
    for place in range(first, len(chosen)):
        k = chosen[place]
        start, size = blocks.starts[k], blocks.starts[k + 1] - blocks.starts[k]
        squared_gradient, in_use = 0.0, False
        for m in range(size):
            j = blocks.members[start + m]
            scratch[m] = X.dot(j, derivative)
            squared_gradient += scratch[m] ** 2
            in_use |= w[j] != 0
        if not in_use and squared_gradient <= blocks.strengths[k] ** 2:
            continue
        L, square = blocks.curvatures[k], 0.0
        if np.isnan(L):
            return place
        for m in range(size):
            scratch[m] = L * w[blocks.members[start + m]] - scratch[m]
            square += scratch[m] ** 2
        factor = max(0.0, 1 - blocks.strengths[k] / np.sqrt(square)) / L if square > 0 else 0.0
        for m in range(size):
            j = blocks.members[start + m]
            move(X, j, factor * scratch[m] - w[j], loss, blocks.y, z, derivative)
            w[j] = factor * scratch[m]
    return len(chosen)
