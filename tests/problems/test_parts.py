"""Losses and penalties against their definitions."""

import numpy as np
import pytest

from msbench_problems import losses, penalties

LOSSES = [losses.Squared(), losses.Hinge(0.7), losses.SquaredHinge(0.7)]
WEIGHTS = np.array([0.0, 0.5, 1.0, 3.0])
PENALTIES = [penalties.L1(WEIGHTS), penalties.L2(WEIGHTS)]


def label(part):
    return type(part).__name__


def points(loss):
    rng = np.random.default_rng(0)
    y = rng.choice([-1.0, 1.0], 200) if loss.classifies else rng.poisson(2.0, 200).astype(float)
    return 2 * rng.standard_normal(200), y


@pytest.mark.parametrize("loss", LOSSES, ids=label)
def test_derivatives_match_differences(loss):
    (z, y), h = points(loss), 1e-6
    slope = (loss.value(z + h, y) - loss.value(z - h, y)) / (2 * h)
    np.testing.assert_allclose(loss.derivative(z, y), slope, rtol=1e-6, atol=1e-7)
    if loss.differentiable:
        bend = (loss.derivative(z + h, y) - loss.derivative(z - h, y)) / (2 * h)
        np.testing.assert_allclose(loss.curvature(z, y), bend, rtol=1e-6, atol=1e-7)
        assert bend.max() <= loss.smoothness() + 1e-6


@pytest.mark.parametrize("loss", LOSSES, ids=label)
def test_conjugate_meets_the_fenchel_young_equality(loss):
    z, y = points(loss)
    u, (low, high) = loss.derivative(z, y), loss.domain(y)
    assert np.all((low <= u) & (u <= high))
    np.testing.assert_allclose(loss.value(z, y) + loss.conjugate(u, y), u * z, atol=1e-9)


@pytest.mark.parametrize("penalty", PENALTIES, ids=label)
def test_prox_beats_a_fine_grid(penalty):
    rng, grid = np.random.default_rng(0), np.linspace(-12, 12, 24_001)[:, None]
    for step in np.repeat([0.01, 0.3, 1, 2.9, 10, 50], 20):
        w = 3 * rng.standard_normal(4)

        def objective(x, w=w, step=step):
            return (x - w) ** 2 / 2 + step * WEIGHTS * penalty.g(np.abs(x))

        assert np.all(objective(penalty.prox(w, step)) <= objective(grid).min(axis=0) + 1e-12)
