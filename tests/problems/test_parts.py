"""Losses and penalties against their definitions."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from msbench_problems import arrays, concave, losses, multiclass, penalties

LOSSES = [
    losses.Squared(),
    losses.Hinge(0.7),
    losses.SquaredHinge(0.7),
    losses.Logistic(),
    losses.Poisson(),
    losses.Insensitive(0.7, 0.3),
    losses.SquaredInsensitive(0.7, 0.3),
]
WEIGHTS = np.array([0.0, 0.5, 1.0, 3.0])
CONCAVE = [
    cls(WEIGHTS, 0.8)
    for cls in concave.Concave.__subclasses__()
    if cls.__module__ == concave.__name__
]
PENALTIES = [penalties.L1(WEIGHTS), penalties.L2(WEIGHTS), *CONCAVE]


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


@pytest.mark.parametrize("penalty", CONCAVE, ids=label)
def test_a_concave_penalty_is_the_integral_of_a_falling_slope(penalty):
    u = np.sort(np.random.default_rng(0).uniform(0.01, 5, 300))
    assert penalty.g(np.zeros(1)) == 0
    np.testing.assert_allclose(
        penalty.slope(u), (penalty.g(u + 1e-7) - penalty.g(u - 1e-7)) / 2e-7, atol=1e-6
    )
    assert np.all(np.diff(penalty.slope(u)) <= 0)


def test_slopes_at_known_points():
    slopes = {label(penalty): float(penalty.slope(1.5)) for penalty in CONCAVE}
    expected = {
        "CappedL1": 1,
        "MCP": 0.375,
        "SCAD": 1.46 / 2.16,
        "Log": 0.25,
        "Lp": 0.5 / 1.5**0.5,
        "SmoothedLp": 0.5,
    }
    assert slopes == pytest.approx(expected)


def test_mcp_with_a_step_past_its_curvature():
    assert concave.MCP(np.ones(1), t=1.0, gamma=3.0).prox(np.array([7.0]), 10) == 7


def test_the_logistic_loss_at_a_huge_margin():
    loss = losses.Logistic()
    with np.errstate(over="raise", invalid="raise"):
        assert (loss.value(-1000.0, 1.0), loss.derivative(-1000.0, 1.0)) == (1000, -1)
        assert loss.derivative(1000.0, 1.0) == pytest.approx(0)


def test_group_and_simplex_prox_against_cvxpy():
    point, x = np.array([3.0, -1, 0.2, 0.1]), cp.Variable(4)
    group = penalties.GroupL1(np.array([2.0, 1, 2, 1]), np.array([0, 1, 0, 1]))
    cp.Problem(
        cp.Minimize(cp.sum_squares(x - point) / 2 + 2 * cp.norm(x[::2]) + cp.norm(x[1::2]))
    ).solve()
    np.testing.assert_allclose(group.prox(point, 1), x.value, atol=1e-3)
    assert not group.prox(np.zeros(4), 1).any()
    simplex = penalties.Simplex(np.array([6.0, 1, 1, 2]))
    objective = cp.sum_squares(x - point) / 2 + 0.5 * simplex.weights @ x
    cp.Problem(cp.Minimize(objective), [x >= 0, cp.sum(x) == 1]).solve(cp.CLARABEL)
    np.testing.assert_allclose(simplex.prox(point, 0.5), x.value, atol=1e-6)


@pytest.mark.parametrize("loss", [multiclass.Softmax(), multiclass.SumHinge()], ids=label)
def test_multiclass_losses(loss):
    rng = np.random.default_rng(0)
    z, change = rng.standard_normal((2, 50, 4))
    y = np.eye(4)[rng.integers(4, size=50)]
    u, h = loss.derivative(z, y), 1e-6
    rise = np.sum(loss.value(z + h * change, y) - loss.value(z - h * change, y)) / (2 * h)
    assert np.vdot(u, change) == pytest.approx(rise)
    assert np.sum(loss.value(z, y)) + np.sum(loss.conjugate(u, y)) == pytest.approx(np.vdot(u, z))
    row = z[7].copy()
    loss.derivative_at(row, y, 7)
    np.testing.assert_allclose(row, u[7])
    if loss.differentiable:
        bend = (loss.derivative(z + h * change, y) - loss.derivative(z - h * change, y)) / (2 * h)
        np.testing.assert_allclose(loss.hessian(z, y)(change), bend, atol=1e-8)
        assert np.isfinite(loss.value(1e4 * z, y)).all()


@pytest.mark.parametrize("penalty", PENALTIES[:2], ids=label)
def test_repeated_prox_in_closed_form(penalty):
    rng = np.random.default_rng(0)
    for _ in range(500):
        value, shift = rng.standard_normal(2) * [rng.integers(2), 0.1]
        arguments = rng.integers(4), value, shift, rng.random() / 10, rng.integers(60)
        slow = penalties.Separable.prox_repeated(penalty, *arguments)
        assert penalty.prox_repeated(*arguments) == pytest.approx(slow, abs=1e-12)


@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("rows", [1, 6, 7])
def test_work_in_blocks_and_in_place_equals_the_plain_formulas(store, rows, monkeypatch):
    monkeypatch.setattr(arrays, "_BLOCK", 5)
    rng = np.random.default_rng(rows)
    plain = rng.standard_normal((rows, 4)) * (rng.random((rows, 4)) < 0.6)
    X, by_row, by_column = store(plain.copy()), rng.random(rows), rng.random(4)
    for axis in (0, 1):
        assert arrays.squared_norms(X, axis) == pytest.approx((plain**2).sum(axis=1 - axis))
    arrays.reverse_rows(X)
    arrays.scale(X, by_row, axis=0)
    arrays.scale(X, by_column, axis=1)
    assert arrays.dense(X) == pytest.approx(by_row[:, None] * plain[::-1] * by_column)
