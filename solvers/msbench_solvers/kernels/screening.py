"""Which features to work on next, found without reading all of the data at every step."""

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
        self._watched = self._all = np.arange(X.shape[1])
        self._passes_left, self._settled = 0, 0.0
        self._priority = np.empty(X.shape[1])
        self._sketch: Sketch | None = None
        self._to_sketch = X.size >= _SKETCHED_ENTRIES and X.shape[1] >= _SKETCHED_FEATURES
        #: Up to date for the features that `choose` has returned.
        self.gradient = np.empty(X.shape[1])

    def choose(self, w: Array, derivative: Array) -> Array:
        """The features in use and the best candidates, given the loss's derivative at w."""
        watched, priority = self._watched, self._priority
        exact = self._read(derivative)
        violation = _prioritise(self._penalty, self._lam, watched, w, self.gradient, priority)
        chosen = self._best(watched, priority[watched])
        if not exact:
            self._correct(chosen, w, derivative)

        self._passes_left -= 1
        if watched is self._all:
            near = priority > -violation
            near[chosen] = True
            if near.mean() < 0.7:
                self._watched = np.flatnonzero(near)
                self._passes_left, self._settled = _PARTIAL_PASSES, _SETTLED * violation
        elif self._passes_left == 0 or violation < self._settled:
            self._watched = self._all
        return chosen

    def entry_ratio(self, chosen: Array) -> float:
        """The multiple of lam below which a feature that is not chosen would enter, or else 0."""
        left_out = self._priority.copy()
        left_out[chosen] = 0.0
        j = left_out.argmax()
        threshold = abs(self.gradient[j]) - left_out[j]
        return abs(self.gradient[j]) / threshold if min(left_out[j], threshold) > 0 else 0.0

    def _read(self, derivative: Array) -> bool:
        """Update the gradient of the watched features. Returns whether it is exact."""
        if not self.columns.dense or self._watched is not self._all:
            products.dots(self.columns, self._watched, derivative, self.gradient)
        elif self._sketch:
            self._sketch.dots(derivative, self.gradient)
            return False
        elif self._to_sketch:
            self._to_sketch = False
            self._sketch = Sketch(self.columns.values, derivative, self.gradient)
        else:  # BLAS can use several threads.
            self.gradient = self._X.T @ derivative
        return True

    def _correct(self, chosen: Array, w: Array, derivative: Array) -> None:
        """Make the gradient of these features exact, and so judge the sketch."""
        rough = self.gradient[chosen]
        products.dots(self.columns, chosen, derivative, self.gradient)
        error = np.abs(self.gradient[chosen] - rough).max()
        left = _prioritise(self._penalty, self._lam, chosen, w, self.gradient, self._priority)
        if not left > error + 1e-6 * self._lam:
            self._sketch = None

    def _best(self, features: Array, priority: Array) -> Array:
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
        pull = weight * penalty.slope(abs(w[j])) if weight > 0 else 0.0
        if w[j] == 0 and penalty.weights[j] > 0:
            priority[j] = abs(gradient[j]) - min(pull, weight)  # Lp pulls infinitely at 0.
            violation = max(violation, abs(gradient[j]) - pull)
        else:
            priority[j] = np.inf
            violation = max(violation, abs(gradient[j] + (pull if w[j] > 0 else -pull)))
    return violation
