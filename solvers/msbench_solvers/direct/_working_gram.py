"""A growing set of features, with their columns and their Gram matrix."""

import numpy as np
import scipy.sparse as sp

from msbench_problems.arrays import Array, Matrix
from msbench_solvers.direct._pivoting import Quadratic
from msbench_solvers.kernels.gram import later_rows_of_gram

#: Room is made for this many features at first, and then for twice as many as there are.
_FIRST_ROOM = 128


class WorkingGram:
    """Least squares on the chosen features, as a `Quadratic` that keeps its state as they grow."""

    def __init__(self, X: Matrix, weights: Array, l1_ratio: float) -> None:
        self._X, self._weights = X, weights
        #: The features, in the order of the quadratic's coordinates, and their columns.
        self.chosen = np.empty(0, np.intp)
        self.columns: Matrix = np.empty((X.shape[0], 0))
        self._copies = np.empty((0, X.shape[0]))
        square, vector, integers = np.empty((0, 0)), np.empty(0), np.empty(0, np.intp)
        self.quadratic = Quadratic(
            gram=square, weights=vector, l1_ratio=float(l1_ratio),
            v=vector, gradient=vector, signs=vector, members=integers, factor=square,
            count=np.zeros(1, np.intp), factored_lam=np.zeros(1), scratch=square,
        )  # fmt: skip

    @property
    def members(self) -> int:
        return int(self.quadratic.count[0])

    def extend(self, features: Array, gradient: Array) -> None:
        """Add features. `gradient` is that of all features, at the quadratic's current point."""
        old, first = self.quadratic, len(self.chosen)
        self.chosen = np.concatenate([self.chosen, features])
        size, gram, factor = len(self.chosen), old.gram, old.factor
        if size > len(gram):
            room = min(max(2 * size, _FIRST_ROOM), self._X.shape[1])
            gram, factor = _enlarged(gram, first, room), _enlarged(factor, self.members, room)
        if len(features):
            gram[first:size, :size] = rows = self._rows_of_gram(first, len(gram))
            gram[:first, first:size] = rows[:, :first].T
        zeros = np.zeros(len(features))
        self.quadratic = Quadratic(
            gram=gram,
            weights=self._weights[self.chosen],
            l1_ratio=old.l1_ratio,
            v=np.concatenate([old.v, zeros]),
            gradient=gradient[self.chosen],
            signs=np.concatenate([old.signs, zeros]),
            members=np.concatenate([old.members, features]),
            factor=factor,
            count=old.count,
            factored_lam=old.factored_lam,
            scratch=np.empty((3, size)),
        )

    def _rows_of_gram(self, first: int, room: int) -> Array:
        """Fetch the columns from this place on, and give their products with all chosen ones."""
        X, size = self._X, len(self.chosen)
        if first == 0 and size == X.shape[1]:  # They then come in their own order.
            self.columns = X
        elif sp.issparse(X):
            self.columns = X[:, self.chosen]
        else:
            if size > len(self._copies):
                earlier, self._copies = self._copies, np.empty((room, X.shape[0]))
                self._copies[:first] = earlier[:first]
            self._copies[first:size] = X.T[self.chosen[first:]]
            self.columns = self._copies[:size].T
        return later_rows_of_gram(self.columns, first)


def _enlarged(square: Array, used: int, room: int) -> Array:
    larger = np.empty((room, room))
    larger[:used, :used] = square[:used, :used]
    return larger
