"""The cone program of Lu, Monteiro and Yuan (2008), by Clarabel's interior-point method."""

import warnings

import numpy as np

from msbench import Answer, solver
from msbench_problems import Composite
from msbench_solvers.nuclear._reduced import Reduced
from msbench_solvers.peers.wrapping import needs


@solver(restart="max_iter")
def cone_program(problem: Composite, max_iter: int = 100) -> Answer:
    """The nuclear norm as a semidefinite constraint of size p + q. Steps are its iterations."""
    reduced = Reduced(problem, needs_full_rank=True)
    with needs("cvxpy"):
        import cvxpy as cp

    p, q = reduced.H.shape
    X, s, V = cp.Variable((p, q)), cp.Variable(), cp.Variable((p + q, p + q), PSD=True)
    G = cp.bmat([[np.zeros((q, q)), X.T], [X, np.zeros((p, p))]])
    dominates = V - G + s * np.eye(p + q) >> 0
    loss = cp.sum_squares(cp.multiply(reduced.S, X) - reduced.H) / 2
    program = cp.Problem(
        cp.Minimize(loss + reduced.lam * (reduced.q * s + cp.trace(V))), [dominates]
    )
    with warnings.catch_warnings(action="ignore"):
        limits = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-13)
        program.solve(cp.CLARABEL, max_iter=max_iter, max_threads=1, accept_unknown=True, **limits)
    return reduced.answer(X.value, 2 * dominates.dual_value[q:, :q] / reduced.lam)
