"""Generalised linear models with a convex penalty."""

from dataclasses import replace

import numpy as np
from pydantic import NonNegativeFloat

from msbench import Chosen, Instance, choice, problem
from msbench_problems import arrays
from msbench_problems.assembly import PathLength, certified, composite, with_lam
from msbench_problems.dataset import Dataset
from msbench_problems.losses import Logistic, Poisson, Squared
from msbench_problems.multiclass import Softmax
from msbench_problems.penalties import L2, none
from msbench_problems.weights import SampleWeights, read_sample_weights

_REFERENCES = ["newton", "working_set", "auto", "proximal_gradient", "cvxpy"]
_LAMS = ["lam", "lam_ratio"]


@problem(reference=["newton", "auto"], solvers=["newton", "lbfgs", "cd", "sklearn"])
def ridge(
    data: Dataset,
    lam: NonNegativeFloat = 1.0,
    intercept: bool = False,
    sample_weights: SampleWeights = None,
) -> Instance:
    """½ Σ sample_weights[i] (x'w − y)² + lam/2 ‖w‖²."""
    data = data.for_regression()
    view = with_lam(composite(data, Squared(), choice(L2), intercept), lam, None)
    if sample_weights is not None:
        root = np.sqrt(read_sample_weights(data, sample_weights))
        # The intercept's column is then no longer ones, but one more unpenalised feature.
        view = replace(
            view, X=arrays.scaled(view.X, root, axis=0), y=root * view.y, intercept=False
        )
    return certified(view, data)


@problem(
    reference=_REFERENCES,
    solvers=["quasi_newton", "newton", "working_set", "sklearn"],
    exclusive=_LAMS,
)
def logistic(
    data: Dataset,
    penalty: Chosen = choice(L2),
    lam: NonNegativeFloat | None = 1.0,
    lam_ratio: NonNegativeFloat | None = None,
    intercept: bool = False,
    path: PathLength = None,
) -> Instance:
    """Σ log(1 + exp(−y x'w)) + lam · penalty."""
    data = data.for_two_classes()
    view = with_lam(composite(data, Logistic(), penalty, intercept), lam, lam_ratio)
    return certified(view, data, path=path)


@problem(
    reference=["newton", "sparsa", "cvxpy"], solvers=["newton", "lbfgs", "sparsa"], exclusive=_LAMS
)
def softmax(
    data: Dataset,
    penalty: Chosen = choice(L2),
    lam: NonNegativeFloat | None = 1.0,
    lam_ratio: NonNegativeFloat | None = None,
    intercept: bool = False,
) -> Instance:
    """The multinomial loss + lam · penalty. The groups of `group_l1` are the rows of W."""
    data = data.for_many_classes()
    return certified(with_lam(composite(data, Softmax(), penalty, intercept), lam, lam_ratio), data)


@problem(reference=_REFERENCES, solvers=["newton", "lbfgs", "working_set"], exclusive=_LAMS)
def poisson(
    data: Dataset,
    penalty: Chosen = choice(none),
    lam: NonNegativeFloat | None = 1.0,
    lam_ratio: NonNegativeFloat | None = None,
    intercept: bool = False,
) -> Instance:
    """Σ exp(x'w) − y x'w, + lam · penalty."""
    data = data.for_counts()
    return certified(with_lam(composite(data, Poisson(), penalty, intercept), lam, lam_ratio), data)


@problem(
    reference=["newton", "working_set", "auto", "proximal_gradient", "dual_cd"],
    solvers=["working_set", "cd", "fista", "saga"],
    exclusive=_LAMS,
)
def glm(
    data: Dataset,
    loss: Chosen = choice(Squared),
    penalty: Chosen = choice(L2),
    lam: NonNegativeFloat | None = 1.0,
    lam_ratio: NonNegativeFloat | None = None,
    intercept: bool = False,
    path: PathLength = None,
) -> Instance:
    """Σ loss(x'w, y) + lam · penalty, for any registered loss and convex penalty."""
    chosen = loss()
    data = data.for_two_classes() if chosen.classifies else data.for_regression()
    view = with_lam(composite(data, chosen, penalty, intercept), lam, lam_ratio)
    return certified(view, data, path=path)
