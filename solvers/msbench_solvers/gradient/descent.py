"""Gradient descent, with a fixed step or with backtracking (Armijo, 1966)."""

from collections.abc import Iterator

from pydantic import PositiveFloat

from msbench import solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_solvers.gradient._smooth import Smooth
from msbench_solvers.proximal.proximal_gradient import Rule


@solver
def gradient_descent(
    problem: Composite, rule: Rule = "halving", step_size: PositiveFloat | None = None
) -> Iterator[Array]:
    """Steps of 1/L. L is fixed, or doubled until f drops by ‖g‖²/2L, perhaps after a halving."""
    f = Smooth(problem)
    step = step_size or (1 / f.lipschitz() if rule == "fixed" else 1.0)
    while step > 0:
        if rule == "fixed":
            f.step(-step * f.gradient)
        else:
            step = f.search(-f.gradient, -(f.problem.X @ f.gradient), step, fraction=0.5)
            step *= 2 if rule == "halving" else 1
        yield f.answer()
