import numpy as np
import pytest

import msbench
from msbench import Claim, Estimate
from msbench.plugins.registry import Registry
from support import command, write

STUDY = """
    from msbench import Claim, Estimate, study

    @study(experiment={{"problem": "lasso", "solver": "cd", "seed": range(3), "cluster": "inline"}})
    def mine(results):
        solved = Estimate.rate(results.trials.status == "solved")
        yield Claim("all [solved]", solved, low=1, published="always")
        yield Claim("as printed", solved, high=0.5, disputed=True)
        yield Claim("no trials", Estimate.of([]), high=1)
        {last}
"""


@pytest.mark.parametrize(
    ("last", "status"), [("", 0), ("yield Claim('none', solved, high=0)", 1), ("1 / 0", 1)]
)
def test_a_plugins_study_is_printed_stored_and_sets_the_exit_status(last, status):
    write("mine.py", STUDY.format(last=last))
    done = command("run", "plugins=[mine.py]", "experiment=mine")
    assert done.returncode == status
    assert "all [solved]" in done.stdout
    verdicts = ["holds", "does not reproduce", "not run", *["FAILS"] * status]
    assert list(msbench.load("results").claims.verdict) == verdicts


def test_intervals_cover_as_they_claim():
    rng = np.random.default_rng(0)
    means = [Estimate.of(rng.exponential(size=100)) for _ in range(300)]
    rates = [Estimate.rate(rng.random(100) < 0.9) for _ in range(300)]
    assert np.mean([e.low <= 1 <= e.high for e in means]) == pytest.approx(0.95, abs=0.04)
    assert np.mean([e.low <= 0.9 <= e.high for e in rates]) == pytest.approx(0.95, abs=0.04)
    assert Claim.near("", Estimate(1.0), 0.85, 0.15).verdict == "holds"


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(Registry.load().names("study")) - {"speed"}))
def test_built_in_studies_hold(name):
    """All but `speed`, whose claims are about time."""
    done = command("run", f"experiment={name}")
    assert done.returncode == 0, done.stdout
    assert set(msbench.load("results").claims.verdict) <= {
        "holds",
        "does not reproduce",
        "reported",
    }
