"""Noisy oracles under Tsybakov's condition (Ramdas and Singh, 2013)."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from msbench import InputError, Instance, Scorer, problem
from msbench_problems.arrays import Array
from msbench_problems.oracles import NOISES, Function, GradientOracle, LabelOracle, unspent

Kappa = Annotated[float, Field(gt=1)]
#: The most by which the chance of a label differs from a half.
_MARGIN = 0.4


class _Power(Function):
    """Σ c |x[j] − optimum[j]|^kappa, with c = `right` above the optimum and 1 below it."""

    kappa: float
    right: float

    def value(self, x: Array) -> float:
        total = 0.0
        for j in range(len(x)):
            total += self.partial(x, j) * (x[j] - self.optimum[j]) / self.kappa
        return total

    def partial(self, x: Array, j: int) -> float:
        u = x[j] - self.optimum[j]
        return (self.right if u > 0 else -1.0) * self.kappa * self._growth(abs(u))

    def _growth(self, u: float) -> float:
        k = self.kappa  # A general power takes longer than all the rest of a query.
        return u if k == 2 else u * u if k == 3 else math.sqrt(u) if k == 1.5 else u ** (k - 1)


class _HardPair(Function):
    """f0 = Σ |x[j]|^kappa, or f1, which differs for x[0] ≤ 2 optimum[0]; less its least value."""

    kappa: float

    def value(self, x: Array) -> float:
        shift, k = self.optimum[0], self.kappa
        lift = (2 * shift) ** k - shift**k
        total = abs(x[0] - shift) ** k if x[0] <= 2 * shift else x[0] ** k - lift
        for j in range(1, len(x)):
            total += abs(x[j]) ** k
        return total

    def partial(self, x: Array, j: int) -> float:
        u = x[j] - self.optimum[j] if x[j] <= 2 * self.optimum[j] else x[j]
        return math.copysign(self.kappa * abs(u) ** (self.kappa - 1), u)


class _Coupled(Function):
    """u'Qu / 2, with u = x − optimum, and Q = 1 on its diagonal and 0.3 off it."""

    def value(self, x: Array) -> float:
        total = 0.0
        for j in range(len(x)):
            total += self.partial(x, j) * (x[j] - self.optimum[j]) / 2
        return total

    def partial(self, x: Array, j: int) -> float:
        total = 0.0
        for k in range(len(x)):
            total += x[k] - self.optimum[k]
        return 0.7 * (x[j] - self.optimum[j]) + 0.3 * total


@problem(solvers=["epoch_gd", "adaptive_gd", "projected_sgd", "finite_differences"], rank="excess")
def tsybakov(
    rng: np.random.Generator,
    kappa: Kappa = 2.0,
    budget: PositiveInt = 2**14,
    dimension: PositiveInt = 2,
    function: Literal["asymmetric", "symmetric", "coupled", "f0", "f1"] = "asymmetric",
    sigma: PositiveFloat = 1.0,
    noise: Literal["gaussian", "uniform", "triangular"] = "gaussian",
    gradients: bool = True,
) -> Instance:
    """Minimise a convex function that grows as distance^kappa, from noisy gradients or values."""
    optimum, origin = rng.uniform(0.2, 0.8, dimension), 0.0
    hidden: Function = _Power(optimum, float(kappa), 3.0 if function == "asymmetric" else 1.0)
    if function == "coupled":
        if kappa != 2:
            raise InputError("the coupled function is quadratic, so its kappa is 2.")
        hidden = _Coupled(optimum)
    elif function in ("f0", "f1"):
        # The optima are as far apart as the budget can hide, and the start is far from both.
        optimum, origin = np.zeros(dimension), 1 / math.sqrt(dimension)
        if function == "f1":
            optimum[0] = min(2 * budget ** (-1 / (2 * kappa - 2)), 0.5)
        hidden = _HardPair(optimum, float(kappa))
    facts = dimension, float(sigma), gradients, origin, hidden, NOISES.index(noise), rng
    return Instance(GradientOracle(budget, unspent(), *facts), _Excess(hidden), {"kappa": kappa})


class _Risk(Function):
    """The integral of |2 P(Y = 1) − 1| from the threshold to x[0]."""

    kappa: float
    slope: float

    def value(self, x: Array) -> float:
        distance = abs(x[0] - self.optimum[0])
        rising = min(distance, (_MARGIN / self.slope) ** (1 / (self.kappa - 1)))
        return 2 * (self.slope * rising**self.kappa / self.kappa + _MARGIN * (distance - rising))


class _NoisyLabels(LabelOracle):
    _growth: _Power
    _slope: float
    _rng: np.random.Generator

    def _draw(self, x: float) -> Any:
        u = x - self._growth.optimum[0]
        margin = min(self._slope * self._growth._growth(abs(u)), _MARGIN)
        return self._rng.random() < 0.5 + math.copysign(margin, u)


@problem(solvers=["passive", "burnashev_zigangirov", "robust_search"], rank="excess")
def threshold(
    rng: np.random.Generator,
    kappa: Kappa = 2.0,
    budget: PositiveInt = 2**14,
    slope: PositiveFloat = 1.0,
) -> Instance:
    """Find t in [0, 1] from labels with P(Y = 1) = ½ ± min(slope |x − t|^(kappa − 1), 0.4)."""
    optimum, kappa, slope = rng.uniform(0.2, 0.8, 1), float(kappa), float(slope)
    oracle = _NoisyLabels(budget, unspent(), _Power(optimum, kappa, 1.0), slope, rng)
    return Instance(oracle, _Excess(_Risk(optimum, kappa, slope)), {"kappa": kappa, "slope": slope})


class _Excess(Scorer):
    """Scores by the hidden function. It defines no `error`, so no run stops on that score."""

    def __init__(self, function: Function) -> None:
        self._function, self.shape = function, function.optimum.shape

    def objective(self, w: Array) -> float:
        return self._function.value(w)

    def metrics(self, w: Array) -> dict[str, float]:
        distance = float(np.linalg.norm(w - self._function.optimum))
        return {"excess": self.objective(w), "distance": distance}
