"""Choose the features of a working set, without reading all of the data at every step."""

import numpy as np

from msbench.jit import kernel
from msbench_problems import Separable
from msbench_problems.arrays import Array, Matrix
from msbench_solvers.kernels import products
from msbench_solvers.kernels.lines import DenseLines, columns
from msbench_solvers.kernels.sketch import Sketch

#: A set has this many candidates at least, and at most this many for each feature in use.
_LEAST_CANDIDATES, _GROWTH = 200, 3
#: A full pass follows this many partial ones, or one that finds this fraction of the violation.
_PARTIAL_PASSES, _SETTLED = 3, 0.01
#: Dense data is sketched if it has this many entries, and far more features than a set.
_SKETCHED_ENTRIES, _SKETCHED_FEATURES = 2**20, 10 * _LEAST_CANDIDATES


class Screen:
    """Ranks the features by how much they violate optimality.

    A step moves the gradient by about the violation that it removes. So after a full pass, the
    next few skip the features that are further than that from entering. On wide dense data, full
    passes read a sketch, until its error exceeds the violation that is left.
    """

    def __init__(self, X: Matrix, penalty: Separable, lam: float) -> None:
        self._X, self.columns, self._penalty, self._lam = X, columns(X), penalty, lam
        self._scanned = self._all = np.arange(X.shape[1])
        self._passes_left, self._settled = 0, 0.0
        self._priority = np.empty(X.shape[1])
        self._sketch: Sketch | None = None
        self._should_sketch = X.size >= _SKETCHED_ENTRIES and X.shape[1] >= _SKETCHED_FEATURES
        #: Up to date for the features that `choose` has returned.
        self.gradient = np.empty(X.shape[1])

    def choose(self, w: Array, derivative: Array) -> Array:
        """The features in use and the best candidates, given the loss's derivative at w."""
        scanned, priority = self._scanned, self._priority
        exact = self._update_gradient(derivative)
        violation = _prioritise(self._penalty, self._lam, scanned, w, self.gradient, priority)
        chosen = self._best(scanned, priority[scanned])
        if not exact:
            self._correct(chosen, w, derivative)

        self._passes_left -= 1
        if scanned is self._all:
            near = priority > -violation
            near[chosen] = True
            if near.mean() < 0.7:
                self._scanned = np.flatnonzero(near)
                self._passes_left, self._settled = _PARTIAL_PASSES, _SETTLED * violation
        elif self._passes_left == 0 or violation < self._settled:
            self._scanned = self._all
        return chosen

    def entry_ratio(self, chosen: Array) -> float:
        """The multiple of lam below which a feature that is not chosen would enter, or else 0."""
        left_out = self._priority.copy()
        left_out[chosen] = 0.0
        j = left_out.argmax()
        threshold = abs(self.gradient[j]) - left_out[j]
        return abs(self.gradient[j]) / threshold if min(left_out[j], threshold) > 0 else 0.0

    def _update_gradient(self, derivative: Array) -> bool:
        """Update the gradient of the scanned features. Returns whether it is exact."""
        if not self.columns.dense or self._scanned is not self._all:
            products.dots(self.columns, self._scanned, derivative, self.gradient)
        elif self._sketch:
            self._sketch.dots(derivative, self.gradient)
            return False
        elif self._should_sketch:
            self._should_sketch = False
            self._sketch = Sketch(self.columns.values, derivative, self.gradient)
        else:  # BLAS can use several threads.
            self.gradient = self._X.T @ derivative
        return True

    def _correct(self, chosen: Array, w: Array, derivative: Array) -> None:
        """Make these features' gradient exact, and drop the sketch if it has become too coarse."""
        rough = self.gradient[chosen]
        products.dots(self.columns, chosen, derivative, self.gradient)
        error = np.abs(self.gradient[chosen] - rough).max()
        violation = _prioritise(self._penalty, self._lam, chosen, w, self.gradient, self._priority)
        if not violation > error + 1e-6 * self._lam:
            self._sketch = None

    def _best(self, features: Array, priority: Array) -> Array:
        """Return the features of highest priority, in the order of their indices."""
        kept, violators = int(np.sum(priority == np.inf)), int(np.sum(priority > 0))
        candidates = max(_LEAST_CANDIDATES, _GROWTH * min(kept, violators - kept))
        size, X = min(len(priority), kept + candidates), self.columns
        if isinstance(X, DenseLines) or violators <= size:
            return np.sort(features[np.argpartition(priority, -size)[-size:]])
        # The strongest features of sparse data are the longest, so many more come at little cost.
        order = np.flatnonzero(priority > 0)
        order = features[order[np.argsort(-priority[order])]]
        entries = np.cumsum(X.starts[order + 1] - X.starts[order])
        return np.sort(order[: np.searchsorted(entries, 1.3 * entries[size - 1], "right")])


@kernel
def _prioritise(
    penalty: Separable, lam: float, features: Array, w: Array, gradient: Array, priority: Array
) -> float:
    """Rank the features, those in use first. Returns the largest violation of optimality."""
    violation = 0.0
    for j in features:
        weight = lam * penalty.weights[j]
        penalty_slope = weight * penalty.slope(abs(w[j])) if weight > 0 else 0.0
        if w[j] == 0 and penalty.weights[j] > 0:
            # The slope is capped, since that of Lp is infinite at 0.
            priority[j] = abs(gradient[j]) - min(penalty_slope, weight)
            violation = max(violation, abs(gradient[j]) - penalty_slope)
        else:
            priority[j] = np.inf
            violation = max(
                violation, abs(gradient[j] + (penalty_slope if w[j] > 0 else -penalty_slope))
            )
    return violation
