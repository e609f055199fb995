"""The proximal-gradient homotopy (Xiao and Zhang, 2012)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from msbench import Unsupported, solver
from msbench_problems import Composite
from msbench_problems.arrays import Array
from msbench_problems.null_model import null_gradient, null_model
from msbench_problems.penalties import L1, GroupL1
from msbench_solvers.kernels.centring import centred
from msbench_solvers.proximal.proximal_gradient import Descent

Fraction = Annotated[float, Field(gt=0, lt=1)]


@solver(layout="columns")
def homotopy(
    problem: Composite, decrease: Fraction = 0.7, precision: Fraction = 0.2
) -> Iterator[Array]:
    """Proximal gradient along a falling path of lam, which keeps every iterate sparse."""
    penalty = problem.penalty
    if not isinstance(penalty, (L1, GroupL1)):
        raise Unsupported("takes the L1 and group penalties")
    problem.require_gradient()
    problem, restore = centred(problem)
    lam = largest = penalty.gauge(null_gradient(problem))
    if problem.initial is None or not problem.initial.any():
        problem = replace(problem, initial=null_model(problem))
    descent = Descent(problem, "halving")
    while (lam := decrease * lam) > max(problem.lam, 1e-8 * largest):
        while descent.step(lam):
            yield restore(descent.w)
            if penalty.violation(descent.w, descent.gradient, lam) <= precision * lam:
                break
    while True:
        moved = descent.step(problem.lam)
        yield restore(descent.w)
        if not moved:
            return
