"""Reduce a wide problem with an L2 penalty to one with as many features as it has rows.

The answer lies in the span of the rows. With XX' = LL', the rows of L have the same inner products
as those of X, so the two problems have the same predictions, objective and dual points.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from msbench_problems import Composite, arrays
from msbench_problems.arrays import Array
from msbench_problems.penalties import L2
from msbench_solvers.kernels.centring import centred

#: The largest square matrix that is factored.
MOST_FEATURES = 5000


def in_row_space(problem: Composite) -> tuple[Composite, Callable[[Array], Array]]:
    """Give the reduced problem, and the map from its points to the original's.

    A problem that would not shrink, or that has other penalties than ones and the intercept's zero,
    stays as it is.
    """
    (n, p), weights = problem.X.shape, problem.penalty.weights
    features, is_ridge = p - problem.intercept, problem.lam and isinstance(problem.penalty, L2)
    if not (is_ridge and n < min(features, MOST_FEATURES) and np.all(weights[:features] == 1)):
        return problem, lambda w: w
    around_means, uncentre = centred(problem)
    X = around_means.X[:, :features] if problem.intercept else problem.X
    products = arrays.dense(X @ X.T)
    # Pivoting finds the rank, and the rows that span the others.
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(products, lower=True, overwrite_a=True)
    if rank == 0:
        return problem, lambda w: w
    factor, order = np.tril(factor[:, :rank]), order - 1
    reduced = np.ones((n, rank + problem.intercept), order="F")
    reduced[order, :rank] = factor

    def expand(w: Array) -> Array:
        shares = np.zeros((n, *w.shape[1:]))
        shares[order[:rank]] = scipy.linalg.solve_triangular(
            factor[:rank], w[:rank], trans="T", lower=True, check_finite=False
        )
        return uncentre(np.concatenate([X.T @ shares, w[rank:]]))

    penalty = L2(np.concatenate([np.ones(rank), weights[features:]]))
    return replace(around_means, X=reduced, penalty=penalty, initial=None), expand
