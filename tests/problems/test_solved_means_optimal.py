"""On random problems of any scale, `solved` is true, and an optimal answer earns it."""

from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp

from exact import Exact
from msbench import solver
from msbench.trial.error import RELATIVE_TO_START
from support import on_arrays

TOL = 1e-6
SOLVERS = {
    "lasso": ["working_set", "fista"],
    "ridge": ["newton", "fista"],
    "logistic": ["newton", "fista"],
    "hinge": ["dual_cd"],
    "squared_hinge": ["newton", "dual_cd"],
}


def draw(kind, seed):
    """Tall or wide data, with or without an intercept. Every scale is from 1e-10 to 1e10."""
    rng = np.random.default_rng([seed, sorted(SOLVERS).index(kind)])

    def scale():
        return float(10 ** rng.uniform(-10, 10))

    n, p = [(5, 2), (5, 3), (3, 4)][rng.integers(3)]
    X, problem = rng.standard_normal((n, p)), {"name": kind, "intercept": seed % 2 == 1}
    signal = X @ rng.standard_normal(p)
    if kind in ("lasso", "ridge"):
        noise = rng.choice([1.0, 1.0, 0.0, 10 ** rng.uniform(-12, 0)])
        y = scale() * (signal + noise * rng.standard_normal(n))
    else:
        score = signal + rng.choice([0.0, 3.0]) * rng.standard_normal(n)
        y = np.where(score > np.median(score), 1.0, -1.0)
    if kind.endswith("hinge"):
        problem |= {"name": "svm", "loss": kind, "C": scale()}
    else:
        problem["lam"] = scale()
    if kind == "lasso" and rng.random() < 0.3:
        problem["weights"] = [scale() for _ in range(p)]
    columns = 10 ** rng.uniform(-3, 3, p) if rng.random() < 0.3 else 1.0
    return scale() * columns * X, y, problem


def check_draw(kind, seed, storage):
    """Hold every row of one problem against its optimum, and count what was solved."""
    X, y, problem = draw(kind, seed)
    exact = Exact.of(X, y, problem)
    w, best = exact.optimum()
    # Rounding can leave a margin short of 1, which a large C multiplies. A longer w has none.
    optimal_answers = [w, w * (1 + 1e-12)]
    direction = w * np.random.default_rng(seed).standard_normal(len(w))
    path = [w + direction / 3**k for k in range(32)]

    @solver
    def optimal(view):
        yield from optimal_answers

    @solver
    def approaching(view):
        yield from path

    solvers = [optimal, approaching, *SOLVERS[kind]]
    limits = f"stop.tol={TOL}", "stop.steps=200"
    trials = on_arrays(storage(X), y, *limits, problem=problem, solver=solvers)
    counts = Counter(draws=1, tight=int(set(trials.bound) == {"reference"}))
    for row in trials.itertuples():
        where = f"{kind}, seed {seed}, {row.solver}: {row.status}, {row.message}"
        assert row.status in ("solved", "finished"), where
        gain = row.null_objective - best
        if row.message == RELATIVE_TO_START:
            assert best <= 1e-24 * (y @ y), where
            allowed = TOL * gain
            counts["relative to the start"] += row.solver == "optimal"
        else:
            assert row.lower_bound <= best * (1 + 1e-9), where
            # A gain within rounding gives no scale, and a gap within rounding counts as none.
            rounding = 1e-14 * best
            allowed = max(TOL * min(gain, best), rounding) if gain > rounding else TOL * best

        if row.status == "solved":
            assert abs(row.objective - best) <= 1.01 * allowed, where
            if row.solver == "approaching":
                # The scorer cannot see a margin that is short of 1 by less than a rounding.
                answer = path[row.steps - 1]
                true = min(exact.objective(answer), exact.objective(answer * (1 + 1e-14)))
                assert true - best <= 1.01 * allowed, where
        if row.solver == "optimal":
            if min(map(exact.objective, optimal_answers)) - best <= allowed / 10:
                assert row.status == "solved", where
                counts["optimal answers certified"] += 1
        elif row.solver != "approaching":
            counts.update(trials=1, solved=int(row.status == "solved"))
    return counts


def check_draws(kind, seeds, storage):
    counts = sum((check_draw(kind, seed, storage) for seed in seeds), Counter())
    print(kind, dict(counts))
    assert counts["optimal answers certified"] >= 0.9 * counts["draws"]
    assert counts["solved"] >= 0.5 * counts["trials"]


@pytest.mark.parametrize("kind", SOLVERS)
def test_a_few_problems(kind):
    check_draws(kind, range(12), np.array)


@pytest.mark.slow
@pytest.mark.parametrize("kind", SOLVERS)
@pytest.mark.parametrize(("first", "storage"), [(100, np.array), (200, sp.csr_array)])
def test_many_problems(kind, first, storage):
    check_draws(kind, range(first, first + 100), storage)
