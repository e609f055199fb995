from itertools import islice, pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Lasso, LogisticRegression, orthogonal_mp

import msbench
from msbench import choice
from msbench_problems import Dataset
from msbench_problems.concave import MCP
from msbench_problems.data.planted import models, planted
from msbench_problems.formulations.aggregation import aggregation
from msbench_problems.formulations.sparse import nonconvex, recovery
from msbench_solvers.greedy._fit import Factorisation
from msbench_solvers.greedy.fully_corrective import fully_corrective
from msbench_solvers.greedy.pursuit import foba, omp
from msbench_solvers.greedy.q_aggregation import greedy_q
from msbench_solvers.relaxation.multistage import multistage
from support import inline, on_arrays, public, write

PENALTIES = "problem.penalty=capped_l1,mcp,scad,log,lp,smoothed_lp"
EASY = ("data=planted", "data.n=80", "data.p=40", "data.nonzeros=4", "data.low=3")


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_direct_methods_and_stages_reach_stationary_points(loss):
    solvers = "solver=multistage,cd,working_set,proximal_gradient"
    sizes = ("data.n=200", "data.p=12", "data.nonzeros=3", "data.flip=0.1")
    trials = inline(
        "problem=nonconvex",
        PENALTIES,
        solvers,
        *sizes,
        "stop.time=5",
        f"problem.loss={loss}",
        "problem.intercept=true",
    )
    assert set(trials.status) == {"solved"}, trials[["solver", "problem.penalty", "status"]]
    assert trials.nonzeros.min() > 0


@pytest.mark.filterwarnings("ignore:Objective did not converge")
def test_stages_are_weighted_lassos():
    data = planted(rng(), 60, 40, 5)
    view = nonconvex(data, choice(MCP), lam=60.0).view
    v = np.ones(40)
    for w in islice(multistage(view, rng(), accuracy=1e-11), 3):
        # With weights near 0 in place of 0, rescaling the columns gives a plain lasso.
        peer = Lasso(1.0, fit_intercept=False, tol=1e-14, max_iter=10**5).fit(data.X / v, data.y)
        np.testing.assert_allclose(w, peer.coef_ / v, atol=1e-5)
        v = np.maximum(1 - np.abs(w) / 3, 1e-7)


def test_any_inner_solver_and_either_power_find_the_same_estimate():
    trials = inline(
        "problem=nonconvex",
        "problem.penalty=mcp",
        *EASY,
        "solver=multistage",
        "problem.lam=50",
        "solver.q=1,2",
        "solver.inner=working_set,cd,fista",
    )
    assert set(trials.status) == {"solved"}
    assert set(trials.support_recovered) == {1}
    np.testing.assert_allclose(trials.distance, trials.oracle_distance, rtol=1e-3)
    assert trials["solver.restart"].notna().sum() == 2


def test_the_zero_start_is_no_solution_under_lp():
    @msbench.solver
    def zeros(problem):
        return problem.start()

    trials = inline(
        "problem=nonconvex", "problem.penalty=lp", "problem.lam_ratio=0.1,1e3", *EASY, solver=zeros
    )
    assert list(trials.status) == ["finished", "solved"]


def test_a_plugin_penalty_works_with_every_method_and_is_in_the_key():
    text = """
        import numpy as np
        from msbench_problems import Concave, penalty

        @penalty
        class Arctan(Concave):
            a: float = 1.0

            def g(self, u):
                return self.a * np.arctan(u / self.a)

            def slope(self, u):
                return 1 / (1 + (u / self.a) ** 2)
    """
    arguments = (
        "plugins=[mine.py]",
        "problem=nonconvex",
        "problem.penalty=arctan",
        "problem.a=2",
        *EASY,
    )
    write("mine.py", text)
    trials = inline(*arguments, "solver=multistage,cd")
    assert set(trials.status) == {"solved"}
    assert trials.objective[0] == pytest.approx(trials.objective[1])
    write("mine.py", text + "\n")
    assert inline(*arguments, "solver=multistage").trial[0] not in set(trials.trial)


@pytest.mark.parametrize(
    ("file", "loss"),
    [("leukemia.csv", "logistic"), ("leukemia.csv", "squared"), ("eyedata.csv", "squared")],
)
def test_public_data_through_multistage(file, loss):
    data = {"name": "file", "path": public(file)}
    trials = inline(
        "problem=nonconvex",
        PENALTIES,
        f"problem.loss={loss}",
        "problem.intercept=true",
        "solver=multistage",
        data=data,
    )
    assert set(trials.status) == {"solved"}


def test_omp_follows_scikit_learn_and_fully_corrective_follows_omp():
    data = planted(rng(), 60, 90, 8)
    view = recovery(data).view
    path = list(omp(view))[1:]
    assert len(path) >= 8
    for size, w in enumerate(path, start=1):
        np.testing.assert_allclose(
            w, orthogonal_mp(data.X, data.y, n_nonzero_coefs=size), atol=1e-9
        )
    np.testing.assert_allclose(list(fully_corrective(view))[1:], path, atol=1e-9)


def test_foba_drops_the_decoy_that_omp_keeps():
    X = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 0.3], [0, 0, 0]])
    view = recovery(Dataset(X, [1, 1, 0, 0], [1, 1, 0]), noise=1e-3).view
    assert np.count_nonzero(list(omp(view))[1][2:]) == 1
    assert list(np.flatnonzero(list(foba(view))[-1])) == [0, 1]


def test_fully_corrective_fits_the_logistic_loss_on_its_support():
    data = planted(rng(), 400, 30, 3, low=0.7, high=1.2)
    *_, w = fully_corrective(recovery(data, loss="logistic").view)
    assert list(np.flatnonzero(w)) == list(np.flatnonzero(data.w_true))
    peer = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10).fit(
        data.X[:, w != 0], data.y > 0
    )
    np.testing.assert_allclose(w[w != 0], peer.coef_[0], rtol=1e-5)


def test_the_factorisation_follows_additions_and_removals():
    X, y = rng().standard_normal((20, 26)), np.arange(20.0)
    X[:, 25] = X[:, 0] + X[:, 1]
    fit = Factorisation(sp.csc_array(X))
    assert [fit.add(j) for j in (0, 1, 25)] == [True, True, False]
    assert sum(fit.add(j) for j in range(2, 25)) == 18
    for place in (3, 18, 0, 7):
        fit.remove(place)
        np.testing.assert_allclose(
            fit.coefficients(y)[fit.support], np.linalg.lstsq(X[:, fit.support], y)[0]
        )


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_every_method_recovers_an_easy_support_with_an_intercept(storage):
    data = planted(rng(), 80, 40, 4, low=3, noise=0.5, group_size=2)

    @msbench.data
    def shifted():
        return Dataset(
            storage(data.X + 5), data.y + 100, data.w_true, noise=0.6, groups=data.groups
        )

    solvers = "solver=omp,foba,fully_corrective,structured_greedy,multistage"
    trials = inline(
        "problem=recovery", "problem.intercept=true", "problem.lam=40", solvers, data=shifted
    )
    assert set(trials.support_recovered) == {1}


def test_greedy_q_takes_the_best_vertex_and_nears_the_optimum():
    data = models(rng(), 20, 15)
    view = aggregation(data).view
    path = [w.copy() for w in islice(greedy_q(view), 6)]
    assert np.argmax(path[0]) == np.argmin(((data.X.T - data.y) ** 2).sum(axis=1))
    for k, (before, after) in enumerate(pairwise(path), start=2):
        moves = [before + 2 / (k + 1) * (vertex - before) for vertex in np.eye(15)]
        np.testing.assert_allclose(after, min(moves, key=view.value), atol=1e-14)

    @msbench.solver
    def outside(problem):
        return 0 * problem.start()

    trials = on_arrays(
        data.X,
        data.y,
        "problem=aggregation",
        "stop.tol=1e-4",
        solver=["greedy_q", "fista", outside],
    )
    assert list(trials.status) == ["solved", "solved", "finished"]
