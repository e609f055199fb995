import numpy as np
import pytest

import msbench
from msbench import Estimate, Instance, Scorer
from support import command


class Identity(Scorer):
    shape = (1,)

    def objective(self, w):
        return w[0]


@msbench.problem(rank="objective")
def sized(*, size: int = 10):
    return Instance(size, Identity())


@msbench.solver
def power_law(size, power: float = 1.0):
    return [(np.log(size) / size) ** power if power else np.nan]


def test_slopes_by_configuration_with_a_correction_and_no_dropped_failure():
    results = msbench.run(
        "cluster=inline",
        "problem.size=10,100,1000",
        "solver.power=0,1,2",
        "seed=0,1",
        problem=sized,
        solver=power_law,
    )
    found = msbench.rates(results, "objective", "problem.size", log_correction=True)
    np.testing.assert_allclose(found.slope, [np.nan, -1, -2])
    assert list(found.missing) == [6, 0, 0]
    assert msbench.rates(results, "objective", "problem.size").slope[1] == pytest.approx(
        -1 + np.log(3) / np.log(100)
    )
    with pytest.raises(msbench.InputError, match="Did you mean 'objective'"):
        msbench.rates(results, "objectiv", "problem.size")


def test_the_interval_covers_the_true_slope():
    rng, x = np.random.default_rng(0), np.array([10, 100, 1000])
    found = [Estimate.slope(x, rng.exponential(size=(60, 3)) / x) for _ in range(200)]
    assert np.mean([e.low <= -1 <= e.high for e in found]) == pytest.approx(0.95, abs=0.05)


def test_rates_from_the_command_line():
    chosen = (
        "run",
        "problem=threshold",
        "solver=passive",
        "problem.budget=100,10000",
        "seed=range(9)",
    )
    done = command(*chosen, "cluster=inline", "rates=[{metric:distance,against:problem.budget}]")
    assert "distance against problem.budget: threshold, passive" in done.stdout
    assert -0.7 < msbench.load("results").claims.measured[0] < -0.1
    assert command(*chosen, "rates=[{metric:distance,against:problem.budgt}]").returncode == 2
