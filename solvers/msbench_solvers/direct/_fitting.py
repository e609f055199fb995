"""Solve for several values of lam on a working set, through a `Quadratic`.

For squares the quadratic is the loss. For any other loss it is a model, as in the proximal Newton
method (Lee, Sun and Saunders, 2014), whose Hessian is kept for as long as that pays. An intercept
is eliminated: the columns are centred, so that it follows from the other coefficients.
"""

import math
from typing import ClassVar

import numpy as np

from msbench.jit import Struct, kernel
from msbench_problems import Loss
from msbench_problems.arrays import Array
from msbench_solvers.direct import _quadratic
from msbench_solvers.direct._quadratic import Quadratic
from msbench_solvers.kernels.column_gram import Columns, fill_gram
from msbench_solvers.kernels.triangular import add_multiple

_MOST_STEPS = 300
#: Steps in a row that do not narrow the gap or lower the objective, before it gives up.
_MOST_IDLE_STEPS = 3
#: No curvature is below this fraction of their mean.
_LEAST_CURVATURE = 1e-10
#: A step on an old Hessian is wasted by that one's relative error along it. From a point's third
#: step on, it is wasted by this fraction more.
_LEAST_WASTE = 0.2

#: The columns of the table that has a row for each solved point.
LAM, LOSS, INTERCEPT, FIRST_COEFFICIENT = range(4)


class Samples(Struct):
    """The loss on a working set. The columns' weights are its curvature at some earlier point."""

    columns: Columns
    y: Array
    #: At the current point: the loss's derivative, and except for squares the predictions.
    u: Array
    z: Array
    #: Whether the Gram matrix is the loss's own Hessian, and so outlasts a batch of points.
    is_exact: ClassVar[bool] = False

    def fit(self, f: Quadratic, points: Array, derivatives: Array) -> None:
        """Solve for the lam in each row of `points`, and fill in the rest of the row.

        `derivatives` gets the loss's derivative at as many of the last points as it has rows. Only
        those points are sure to get their loss.
        """
        raise NotImplementedError


class SquaredSamples(Samples):
    is_exact: ClassVar[bool] = True

    def fit(self, f: Quadratic, points: Array, derivatives: Array) -> None:
        c, first, size, n = self.columns, f.state["formed"], f.state["size"], len(self.y)
        f.state["formed"] = size
        fill_gram(c, first, size, f.gram)
        for a in range(first, size):
            f.gradient[a] = c.X.dot(c.chosen[a], self.u)
        centre = self.y[0] + _total(self.y, self.y[0]) / n if c.is_centred else 0.0
        for index in range(len(points)):
            f.minimise(points[index, LAM])
            f.state["intercept"] = centre
            for a in range(size):
                f.state["intercept"] -= c.means[a] * f.v[a]
            row = index - len(points) + len(derivatives)
            if row >= 0:
                for i in range(n):
                    self.u[i] = centre - self.y[i]
                _add_predictions(c, f.v[:size], self.u)
                mean, square = _total(self.u, 0.0) / n if c.is_centred else 0.0, 0.0
                for i in range(n):
                    self.u[i] = derivatives[row, i] = self.u[i] - mean
                    square += self.u[i] ** 2
                f.state["loss"] = square / 2
            _record(f, points[index])


class SmoothSamples(Samples):
    loss: Loss

    def fit(self, f: Quadratic, points: Array, derivatives: Array) -> None:
        """Take proximal Newton steps, on a working set that may be new.

        `total` is the intercept's derivative, `mass` its curvature, and `scale` the factor by which
        the kept Hessian is thought to be off. That is renewed when the steps wasted on it reach its
        price.
        """
        c, loss, size, n = self.columns, self.loss, f.state["size"], len(self.y)
        change, step = np.zeros(n), np.empty(size)
        total = _evaluate(self, f, loss, change, 0.0)[0]
        price, waste, mass, scale = _price_of_hessian(c, size), math.inf, 1.0, 1.0
        for index in range(len(points)):
            lam, least_ratio, idle_steps = points[index, LAM], math.inf, 0
            for number in range(_MOST_STEPS):
                if number or index:
                    objective, ratio = _quadratic.gap_ratio(f, lam, total**2 / mass)
                    if ratio <= 1 or idle_steps > _MOST_IDLE_STEPS:
                        break
                if waste >= price:
                    mass, waste, scale = _renew_hessian(self, f, loss), 0.0, 1.0
                    _find_gradient(self, f, total)
                    objective, ratio = _quadratic.gap_ratio(f, lam, total**2 / mass)
                before = f.state["loss"]
                shift = _minimise_model(c, f, lam, scale, -total / mass, (step, change))
                length, total, bend = _shorten(self, f, loss, lam, objective, (step, change))
                f.state["intercept"] += length * shift
                _find_gradient(self, f, total)

                has_moved = abs(f.state["loss"] - before) > 1e-13 * abs(before)
                idle_steps = 0 if has_moved or ratio < 0.9 * least_ratio else idle_steps + 1
                waste += min(1.0, abs(bend - 1) + _LEAST_WASTE * (number > 1))
                if idle_steps or length < 1:
                    waste = math.inf
                least_ratio, scale = min(ratio, least_ratio), min(max(bend, scale / 2), 2 * scale)
            _record(f, points[index])
            row = index - len(points) + len(derivatives)
            for i in range(n if row >= 0 else 0):
                derivatives[row, i] = self.u[i] - c.weights[i] * (total / mass)


@kernel
def _minimise_model(
    c: Columns, f: Quadratic, lam: float, scale: float, shift: float, out: tuple[Array, Array]
) -> float:
    """Move v to the minimiser of the model whose Hessian is `scale` times the Gram matrix.

    `shift` is Newton's step for the intercept alone, and the result is its step beside the others.
    `out` gets the changes of v and of the predictions.
    """
    step, change = out
    for a in range(len(step)):
        step[a], f.gradient[a] = f.v[a], f.gradient[a] / scale
    f.minimise(lam / scale)
    shift /= scale
    for a in range(len(step)):
        step[a] = f.v[a] - step[a]
        shift -= c.means[a] * step[a]
    change[:] = shift
    _add_predictions(c, step, change)
    return shift


@kernel
def _shorten(
    d: Samples, f: Quadratic, loss: Loss, lam: float, objective: float, move: tuple[Array, Array]
) -> tuple[float, float, float]:
    """Halve the move that v has made until the objective is no higher, and let z follow.

    Gives the length, the intercept's derivative, and the bend of the whole move.
    """
    (step, change), length = move, 1.0
    total, bend = _evaluate(d, f, loss, change, length)
    for _ in range(60):
        if _quadratic.gap_ratio(f, lam, 0.0)[0] <= objective + 1e-14 * abs(objective):
            break
        length /= 2
        add_multiple(-length, step, f.v[: len(step)])
        total = _evaluate(d, f, loss, change, length)[0]
    add_multiple(length, change, d.z)
    return length, total, bend


@kernel
def _record(f: Quadratic, point: Array) -> None:
    point[LOSS], point[INTERCEPT] = f.state["loss"], f.state["intercept"]
    for a in range(f.state["size"]):
        point[FIRST_COEFFICIENT + a] = f.v[a]


@kernel
def _total(vector: Array, origin: float) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] - origin
    return total


@kernel
def _evaluate(
    d: Samples, f: Quadratic, loss: Loss, change: Array, length: float
) -> tuple[float, float]:
    """Move u and the state's loss to the predictions z + length · change.

    Gives the intercept's derivative, and the *bend*: the curvature along the move, as a multiple
    of what the kept Hessian says.
    """
    u, weights, value, total, bend, expected = d.u, d.columns.weights, 0.0, 0.0, 0.0, 1e-300
    for i in range(len(u)):
        z = d.z[i] + length * change[i]
        derivative = loss.derivative(z, d.y[i])
        value += loss.value(z, d.y[i])
        total += derivative
        bend += (derivative - u[i]) * change[i]
        expected += weights[i] * change[i] ** 2
        u[i] = derivative
    f.state["loss"] = value
    return total if d.columns.is_centred else 0.0, bend / expected


@kernel
def _renew_hessian(d: Samples, f: Quadratic, loss: Loss) -> float:
    """Weigh the samples by the curvature at z, and give the sum of the weights."""
    weights, mass = d.columns.weights, 0.0
    for i in range(len(weights)):
        weights[i] = loss.curvature(d.z[i], d.y[i])
        mass += weights[i]
    least = _LEAST_CURVATURE * (mass / len(weights) if mass > 0 else 1.0)
    for i in range(len(weights)):
        weights[i] += least
    fill_gram(d.columns, 0, f.state["size"], f.gram)
    _quadratic.dismiss_all(f)
    return mass + least * len(weights)


@kernel
def _price_of_hessian(c: Columns, size: int) -> float:
    """Estimate what a new Hessian and its factor cost, in steps."""
    n, entries = len(c.weights), 0.0
    for a in range(size):
        entries += c.X.size(c.chosen[a])
    forming = entries * (2 + size / 20) if c.X.dense else entries * (3 + entries / n)
    return (forming + size**3 / 60) / (2 * entries + 15 * n + 3 * size**2)


@kernel
def _find_gradient(d: Samples, f: Quadratic, total: float) -> None:
    c = d.columns
    for a in range(f.state["size"]):
        f.gradient[a] = c.X.dot(c.chosen[a], d.u) - c.means[a] * total


@kernel
def _add_predictions(c: Columns, v: Array, out: Array) -> None:
    for a in range(len(v)):
        if v[a] != 0:
            c.X.add(c.chosen[a], v[a], out)
