"""Primal coordinate descent with an inexact line search (Chang, Hsieh and Lin, 2008)."""

from collections.abc import Iterator

from pydantic import PositiveFloat

from msbench import solver
from msbench.jit import kernel
from msbench_problems import Composite, Loss
from msbench_problems.arrays import Array
from msbench_problems.penalties import L2
from msbench_solvers.kernels.centring import centred
from msbench_solvers.kernels.lines import Lines, columns


@solver(layout="columns")
def inexact_cd(problem: Composite, decrease: PositiveFloat = 0.01) -> Iterator[Array]:
    """Halve each coordinate's Newton step until f drops by `decrease` times its square."""
    ridge = problem.lam * problem.penalty_as(L2).weights
    problem.require_gradient()
    problem.require_one_target()
    problem, restore = centred(problem)
    X, w = columns(problem.X), problem.start()
    z = problem.predict(w)
    while True:
        _sweep(X, problem.y, problem.loss, ridge, decrease, w, z)
        yield restore(w)


@kernel
def _sweep(
    X: Lines, y: Array, loss: Loss, ridge: Array, decrease: float, w: Array, z: Array
) -> None:
    for j in range(len(w)):
        slope, curvature = ridge[j] * w[j], ridge[j]
        for k in range(X.size(j)):
            i, x = X.index(j, k), X.value(j, k)
            slope += x * loss.derivative(z[i], y[i])
            curvature += x * x * loss.curvature(z[i], y[i])
        step = -slope / (curvature if curvature > 0 else 1.0)
        for _ in range(50 if slope != 0 else 0):
            rise = ridge[j] * step * (w[j] + step / 2)
            for k in range(X.size(j)):
                i = X.index(j, k)
                rise += loss.value(z[i] + step * X.value(j, k), y[i]) - loss.value(z[i], y[i])
            # A flat coordinate could never gain `decrease`, so its own curvature caps that.
            if rise <= -min(decrease, curvature / 4) * step * step:
                w[j] += step
                X.add(j, step, z)
                break
            step /= 2
