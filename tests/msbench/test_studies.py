from functools import cache
from pathlib import Path

import numpy as np
import pytest

import msbench
from msbench import Claim, Estimate
from msbench.plugins.registry import Registry
from support import command, write
from wrong_results import changed, verdicts, with_timeout

STUDY = """
    from msbench import Claim, Estimate, study

    @study(experiment={{"problem": "lasso", "solver": "cd", "seed": range(3), "cluster": "inline"}})
    def mine(results):
        solved = Estimate.rate(results.trials.status == "solved")
        yield Claim("all [solved]", solved, low=1, published="always")
        yield Claim("as printed", solved, high=0.25, disputed=True)
        yield Claim("too few seeds", solved, low=0.9)
        yield Claim("no trials", Estimate.of([]), high=1)
        {last}
"""


@pytest.mark.parametrize(
    ("last", "status"),
    [("", 0), ("yield Claim('none', solved, high=0)", 1), ("1 / 0", 1)],
)
def test_a_plugins_study_is_printed_stored_and_sets_the_exit_status(last, status):
    write("mine.py", STUDY.format(last=last))
    done = command("run", "plugins=[mine.py]", "experiment=mine")
    assert done.returncode == status
    assert "all [solved]" in done.stdout
    assert "undecided: 1" in done.stdout
    assert '<td class="undecided">undecided' in Path("results/report.html").read_text()
    expected = ["holds", "does not reproduce", "undecided", "not run", *["FAILS"] * status]
    assert list(msbench.load("results").claims.verdict) == expected


def test_intervals_cover_as_they_claim():
    rng = np.random.default_rng(0)
    means = [Estimate.of(rng.exponential(size=100)) for _ in range(300)]
    rates = [Estimate.rate(rng.random(100) < 0.9) for _ in range(300)]
    assert np.mean([e.low <= 1 <= e.high for e in means]) == pytest.approx(0.95, abs=0.04)
    assert np.mean([e.low <= 0.9 <= e.high for e in rates]) == pytest.approx(0.95, abs=0.04)
    assert Claim.near("", Estimate(1.0), 0.85, 0.15).verdict == "holds"


#: All but `speed`, whose claims are about time.
BUILT_IN = sorted(set(Registry.load().names("study")) - {"speed"})
#: How many claims the default seeds leave undecided, in the studies that have any.
UNDECIDED = {"multistage": 1, "sparse_recovery": 1, "tsybakov": 3}
#: A study, a query for some of its trials, a column, the factor by which it is wrong there, and
#: words of a claim that must then fail.
WRONG = [
    ("multistage", "`data.nonzeros` == 128", "steps", 2, "s = 128: mean first exact stage"),
    ("multistage", "steps == 2", "support_recovered", 0, "Lp: exact support at stage 2"),
    ("multistage", "steps == 3 and seed == 0", "objective", 2, "rise of the objective"),
    ("multistage", "problem == 'lasso'", "distance", 0.4, "lasso at its best lam: median error"),
    ("sparse_recovery", "steps > 1", "regret", 1.45, "regret saved by step 40"),
    ("sparse_recovery", "solver == 'foba'", "support_recovered", 0, "foba's lead over omp"),
    ("sparse_recovery", "solver == 'homotopy'", "nonzeros", 2, "homotopy: median peak support"),
    ("first_order", "`problem.penalty` == 'group_l1'", "test_error", 1.45, "group_l1 saves"),
    ("first_order", "`solver.constant` == 'exact'", "steps", 4, "step exact"),
    ("first_order", "solver == 'sag'", "excess", 10, "SAG's excess over the best other's"),
    ("feasible_descent", "seed == 0", "gamma", -1, "SVC dual: gamma over its bound"),
    ("feasible_descent", "problem == 'svm'", "sweeps", 10, "SVC dual: median sweeps"),
    ("nuclear", "solver == 'maxmin'", "steps", 3, "as found independently"),
    ("nuclear", "solver == 'maxmin' and seed == 0", "steps", 2, "q = 100, maxmin: iterations"),
    ("nuclear", "solver == 'cone_program'", "steps", 3, "cone program: iterations"),
    ("tsybakov", "`problem.budget` > 1e6", "excess", 10, "Epoch-GD, kappa 2: function error"),
    ("tsybakov", "solver == 'passive'", "distance", 0.6, "kappa 3: active over passive"),
]


@pytest.fixture(scope="module")
def run_once(tmp_path_factory):
    """Run a built-in study the first time that it is asked for, and give its results."""

    @cache
    def run(name):
        out = tmp_path_factory.mktemp(name)
        done = command("run", f"experiment={name}", f"out={out}")
        assert done.returncode == 0, done.stdout + done.stderr
        return msbench.load(out)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_studies_hold(name, run_once):
    found = run_once(name).claims.verdict
    assert set(found) <= {"holds", "undecided", "does not reproduce", "reported"}
    assert sum(found == "undecided") <= UNDECIDED.get(name, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "rows", "column", "factor", "words"), WRONG)
def test_built_in_studies_fail_on_wrong_results(name, rows, column, factor, words, run_once):
    wrong = changed(run_once(name), rows, column, lambda right: factor * right)
    assert "FAILS" in verdicts(name, wrong, words)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_studies_fail_if_one_trial_of_any_solver_times_out(name, run_once):
    results = run_once(name)
    for trial in results.trials.drop_duplicates(["problem", "data", "variant"]).itertuples():
        assert "FAILS" in verdicts(name, with_timeout(results, trial.trial)), trial.label
