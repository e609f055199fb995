"""The verdict that a claim gets from its estimate and its accepted range."""

import math

import numpy as np
import pytest

from msbench import Claim, Estimate

CONSTRUCTORS = {
    "of": Estimate.of,
    "median": lambda samples: Estimate.of(samples, np.median),
    "ratio": Estimate.ratio,
    "rate": Estimate.rate,
    "extreme": Estimate.extreme,
    "slope": lambda samples: Estimate.slope([1, 2], np.outer(samples, [1, 2])),
}


@pytest.mark.parametrize(
    ("measured", "verdict", "if_disputed"),
    [
        (Estimate(1.5, 1.2, 1.8), "holds", "holds"),
        (Estimate(1.5, 1, 2), "holds", "holds"),
        (Estimate(1.5, 0.9, 1.8), "undecided", "undecided"),
        (Estimate(1.5, 0, 3), "undecided", "undecided"),
        (Estimate(2.1, 1.9, 2.3), "undecided", "undecided"),
        (Estimate(2.2, 2.1, 2.3), "FAILS", "does not reproduce"),
        (Estimate(0.5, 0.1, 0.9), "FAILS", "does not reproduce"),
        (Estimate(1.5), "holds", "holds"),
        (Estimate(2.1), "FAILS", "does not reproduce"),
        (Estimate(math.nan), "FAILS", "FAILS"),
        (Estimate.of([]), "not run", "not run"),
    ],
)
def test_the_whole_interval_decides(measured, verdict, if_disputed):
    assert Claim("", measured, 1, 2).verdict == verdict
    assert Claim("", measured, 1, 2, disputed=True).verdict == if_disputed


def test_the_worst_value_decides_a_claim_about_every_trial():
    assert Claim("", Estimate.extreme([0.5, 3]), high=1).verdict == "FAILS"
    assert Claim("", Estimate.extreme([0.5, 3], np.min), low=1).verdict == "FAILS"
    assert Claim("", Estimate.extreme([0.5, 3]), 2, 4).verdict == "holds"


@pytest.mark.parametrize("trials", [1, 3, 1000])
def test_a_rate_of_all_or_none_is_decided_by_one_trial(trials):
    every = np.ones(trials, dtype=bool)
    all_but_one = np.arange(trials) > 0
    assert Claim("", Estimate.rate(every), low=1).verdict == "holds"
    assert Claim("", Estimate.rate(all_but_one), low=1).verdict == "FAILS"
    assert Claim("", Estimate.rate(~every), high=0).verdict == "holds"
    assert Claim("", Estimate.rate(~all_but_one), high=0).verdict == "FAILS"


@pytest.mark.parametrize(("trials", "verdict"), [(3, "undecided"), (100, "holds")])
def test_any_other_rate_needs_enough_trials(trials, verdict):
    assert Claim("", Estimate.rate([True] * trials), 0.9, 1).verdict == verdict
    assert Claim("", Estimate.rate([False] * trials), 0, 0.1).verdict == verdict


@pytest.mark.parametrize("constructor", CONSTRUCTORS.values(), ids=CONSTRUCTORS)
@pytest.mark.parametrize("accepted", [{"high": 100}, {}], ids=["range", "no range"])
def test_no_samples_are_not_run_and_a_nan_fails(constructor, accepted):
    assert Claim("", constructor([]), **accepted).verdict == "not run"
    assert Claim("", constructor([math.nan]), **accepted).verdict == "FAILS"
    assert Claim("", constructor([1, 1, math.nan]), **accepted).verdict == "FAILS"
    assert Claim("", constructor([1, 1, 1]), **accepted).verdict in ("holds", "reported")


def test_an_infinite_mean_fails_though_some_resamples_are_finite():
    measured = Estimate.of([1, 1, 1, math.inf])
    assert measured.low == 1
    assert Claim("", measured, high=2).verdict == "FAILS"


def test_an_interval_that_could_not_be_found_confirms_nothing():
    """A resample without the one positive row has a mean of 0, and so no slope."""
    measured = Estimate.slope([1, 2], [[0, 0], [0, 0], [1, 2]])
    assert measured.value == pytest.approx(1)
    assert Claim("", measured, 0, 2).verdict == "undecided"
    assert Claim("", measured, 2, 3).verdict == "FAILS"


def test_an_estimate_unpacks_to_three_numbers():
    value, low, high = Estimate.extreme([1, 2, 3])
    assert (value, low, high) == (3, 1, 3) == Estimate(3, 1, 3)
