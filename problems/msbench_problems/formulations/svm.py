"""Linear support vector machines (Cortes and Vapnik, 1995; Weston and Watkins, 1999)."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from msbench import Instance, choice, problem
from msbench_problems.assembly import certified, composite, with_lam
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Hinge, Insensitive, SquaredHinge, SquaredInsensitive
from msbench_problems.multiclass import SumHinge
from msbench_problems.penalties import L2


@problem(reference=["newton", "auto", "cvxpy"], solvers=["dual_cd", "sklearn"])
def svm(
    data: Dataset,
    C: PositiveFloat = 1.0,
    loss: Literal["hinge", "squared_hinge"] = "hinge",
    intercept: bool = False,
) -> Instance:
    """½‖w‖² + C Σ loss(y x'w)."""
    data = data.for_two_classes()
    chosen = Hinge(float(C)) if loss == "hinge" else SquaredHinge(float(C))
    return certified(composite(data, chosen, choice(L2), intercept), data)


@problem(reference=["newton", "auto", "cvxpy"], solvers=["dual_cd", "sklearn"])
def svr(
    data: Dataset,
    C: PositiveFloat = 1.0,
    epsilon: NonNegativeFloat = 0.1,
    loss: Literal["hinge", "squared_hinge"] = "hinge",
    intercept: bool = False,
) -> Instance:
    """½‖w‖² + C Σ max(0, |x'w − y| − epsilon), or its square."""
    data = data.for_regression()
    chosen = (Insensitive if loss == "hinge" else SquaredInsensitive)(float(C), float(epsilon))
    return certified(composite(data, chosen, choice(L2), intercept), data)


@problem(reference=["dual_cd", "cvxpy"], solvers=["dual_cd"])
def multiclass_svm(data: Dataset, lam: PositiveFloat = 1.0) -> Instance:
    """Σ over samples and wrong classes c of max(0, 1 − x'w[y] + x'w[c]), + lam/2 ‖W‖²."""
    data = data.for_many_classes()
    return certified(with_lam(composite(data, SumHinge(), choice(L2), False), lam, None), data)
