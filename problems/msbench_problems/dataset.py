"""What a data source gives a problem: checked arrays, and the ways to read their target."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from msbench import InputError
from msbench_problems.arrays import Array, Matrix
from msbench_problems.conversion import as_matrix, as_target, with_columns_of
from msbench_problems.labels import Classes, membership, number_in, shown, sides_of
from msbench_problems.scaling import Scaling


@dataclass(frozen=True)
class Dataset:
    """A design `X`, dense or sparse, and a target `y` of numbers or class labels.

    Data frames are taken too, and become arrays. The test set only scores answers: a problem is
    the same with it and without it.
    """

    X: Matrix
    y: Any
    w_true: Any = None
    X_test: Matrix = None
    y_test: Any = None
    #: Whether `y` is a noisy score, whose sign a classification problem takes as the class.
    latent: bool = False
    #: What a generator knows: the deviation of the noise, y without it, and the features' groups.
    noise: float | None = None
    signal: Any = None
    groups: Any = None
    target_name: str = "y"

    def __post_init__(self) -> None:
        if (self.X_test is None) != (self.y_test is None):
            raise InputError("a test set needs both X_test and y_test.")
        X = as_matrix(self.X, "X")
        y = as_target(self.y, "y", X.shape[0])
        checked = {"X": X, "y": y}
        if self.w_true is not None:
            checked["w_true"] = as_target(self.w_true, "w_true", X.shape[1], "columns")
        if self.X_test is not None:
            X_test = as_matrix(with_columns_of(self.X, self.X_test, "X_test"), "X_test")
            if X_test.shape[1] != X.shape[1]:
                raise InputError(f"X has {X.shape[1]} columns, but X_test has {X_test.shape[1]}.")
            y_test = with_columns_of(self.y, self.y_test, "y_test") if y.ndim > 1 else self.y_test
            y_test = as_target(y_test, "y_test", X_test.shape[0])
            if y_test.shape[1:] != y.shape[1:]:
                raise InputError(f"y has shape {y.shape}, but y_test has shape {y_test.shape}.")
            checked |= {"X_test": X_test, "y_test": y_test}
        vars(self).update(checked)

    def describe(self) -> str:
        """Summarise the shape, density and target in one line, for the user to check."""
        (n, p), y = self.X.shape, self.y
        filled = self.X.count_nonzero() if sp.issparse(self.X) else np.count_nonzero(self.X)
        storage = f"{'sparse' if sp.issparse(self.X) else 'dense'}, {filled / (n * p):.2%} nonzero"
        labels, counts = np.unique(y, return_counts=True)
        if y.ndim > 1:
            content = f"{y.shape[1]} responses"
        elif len(labels) <= 10:
            listed = (
                f"{shown(label)} ({count:,})" for label, count in zip(labels, counts, strict=True)
            )
            content = f"classes {', '.join(listed)}"
        else:
            content = f"{len(labels):,} values from {shown(labels[0])} to {shown(labels[-1])}"
        test = "" if self.X_test is None else f"; {self.X_test.shape[0]:,} test rows"
        return f"{n:,} × {p:,}, {storage}; target {self.target_name}: {content}{test}"

    def with_classes(self, chosen: Classes) -> "Dataset":
        """Keep the rows of some classes. Two lists of classes become the classes −1 and +1."""
        if chosen is None:
            return self
        if self.y.ndim != 1:
            raise InputError(f"data.classes needs one target, but y has {self.y.shape[1]} columns.")
        sides = sides_of(chosen, self.y)

        def kept(X: Matrix, y: Array) -> tuple[Matrix, Array]:
            is_on = [membership(y, side).any(axis=1) for side in sides]
            rows = np.flatnonzero(np.any(is_on, axis=0))
            return X[rows], (y if len(sides) == 1 else np.where(is_on[1], 1.0, -1.0))[rows]

        X, y = kept(self.X, self.y)
        X_test, y_test = (None, None) if self.y_test is None else kept(self.X_test, self.y_test)
        if y_test is not None and not len(y_test):
            raise InputError("the test set has none of the classes in data.classes.")
        return replace(self, X=X, y=y, X_test=X_test, y_test=y_test)

    def split(self, share: float, seed: int) -> "Dataset":
        """Move this share of the rows, drawn at random, into a test set."""
        if not share:
            return self
        if self.X_test is not None:
            raise InputError("data.split is given, but the data has a test set already.")
        X, y = self.X, self.y
        order = np.random.default_rng(seed).permutation(len(y))
        size = max(1, round(share * len(y)))
        if size == len(y):
            raise InputError(f"data.split={share} leaves none of the {len(y)} rows to train on.")
        if y.ndim == 1 and len(y) - size > 1:
            # Training needs two different targets, so swap one in from the test set if necessary.
            differs = y[order] != y[order[-1]]
            if differs.any() and not differs[size:].any():
                other = int(np.argmax(differs))
                order[[other, size]] = order[[size, other]]
        test, train = np.sort(order[:size]), np.sort(order[size:])
        return replace(self, X=X[train], y=y[train], X_test=X[test], y_test=y[test])

    def standardized(self, wanted: bool = True) -> "Dataset":
        """Columns with variance 1 and, unless that would fill in a sparse matrix, mean 0."""
        if not wanted:
            return self
        scaling = Scaling.of(self.X)
        X = scaling.apply(self.X)
        if scaling.centres:
            X[:, scaling.constant] = 0.0  # A solver would fit whatever rounding left there.
        return replace(
            self,
            X=X,
            X_test=None if self.X_test is None else scaling.apply(self.X_test),
            w_true=None if self.w_true is None else (self.w_true.T * scaling.deviation).T,
        )

    def for_regression(self) -> "Dataset":
        """One real target. Two classes that are named in words count as −1 and +1."""
        self._check_one_target()
        if self.y.dtype.kind == "f":
            self._check_test_is_numbers()
            return self
        if len(np.unique(self.y)) == 2:
            return self.for_two_classes()
        row = _first_word(self.y)
        raise InputError(
            f"the target must be numbers or two classes, but it has {len(np.unique(self.y))} "
            f"different labels, such as {shown(self.y[row])} in row {row + 1}."
        )

    def for_many_targets(self) -> "Dataset":
        """A matrix of real targets, with one column if there is one target."""
        if self.y.ndim == 1:
            data = self.for_regression()._recoded(lambda y: y)
            truth = None if data.w_true is None else data.w_true[:, None]
            vars(data).update(y=data.y[:, None], w_true=truth)  # The checks would flatten these.
            vars(data).update(y_test=None if data.y_test is None else data.y_test[:, None])
            return data
        if self.y.dtype.kind != "f":
            raise InputError("several targets must all be numbers.")
        self._check_test_is_numbers()
        return self

    def for_two_classes(self) -> "Dataset":
        """Targets of −1 and +1. The label that sorts last is +1.

        A test row of any other class gets 0, which no prediction matches.
        """
        self._check_one_target()
        if self.latent:
            return self._recoded(lambda y: np.where(y > 0, 1.0, -1.0))
        classes = self._classes()
        if len(classes) > 2:
            row = np.sort(np.unique(self.y, return_index=True)[1])[2]
            raise InputError(
                f"two classes are needed, but the target has {len(classes)}: a third class, "
                f"{shown(self.y[row])}, first appears in row {row + 1}. data.classes chooses two."
            )
        return self._recoded(lambda y: _signs(y, classes))

    def for_many_classes(self) -> "Dataset":
        """A column of zeros and ones for each class, in sorted order.

        A test row of a class that `y` lacks is all zeros, which no prediction matches.
        """
        self._check_one_target()
        data = self.for_two_classes() if self.latent else self
        classes = data._classes()
        test_rows = 0 if self.y_test is None else len(self.y_test)
        if len(classes) > max(20, (len(self.y) + test_rows) / 2):
            raise InputError(
                f"the target has {len(classes)} values in {len(self.y)} rows: too many classes."
            )
        return data._recoded(lambda y: membership(y, classes).astype(np.float64))

    def for_counts(self) -> "Dataset":
        """Targets that are not negative. A latent score becomes the count ⌊exp(y / deviation)⌋."""
        data = self.for_regression()
        if self.latent:
            return data._recoded(lambda y: np.floor(np.exp(y / (data.y.std() or 1.0))))
        if data.y.min() < 0:
            row = int(np.argmax(data.y < 0))
            raise InputError(f"counts cannot be negative, but row {row + 1} has {data.y[row]:g}.")
        return data

    def _classes(self) -> Array:
        classes = np.unique(self.y)
        if len(classes) == 1:
            raise InputError(
                f"the target has only one class: every row, from row 1 to row {len(self.y)}, "
                f"has the label {shown(classes[0])}."
            )
        return classes

    def _recoded(self, code: Callable[[Array], Array]) -> "Dataset":
        """Give the same data with other targets. A copy is spared the check of all of X."""
        y_test, other = None if self.y_test is None else code(self.y_test), copy.copy(self)
        vars(other).update(y=code(self.y), y_test=y_test, latent=False)
        return other

    def _check_one_target(self) -> None:
        if self.y.ndim != 1:
            raise InputError(f"this problem takes one target, but y has {self.y.shape[1]} columns.")

    def _check_test_is_numbers(self) -> None:
        if self.y_test is not None and self.y_test.dtype.kind != "f":
            row = _first_word(self.y_test)
            raise InputError(
                f"the target is numbers, but row {row + 1} of the test set has "
                f"{self.y_test[row].tolist()!r}."
            )


def _signs(y: Array, classes: Array) -> Array:
    """−1 for the first of two classes, +1 for the second, and 0 for any other."""
    codings = ([0, 1], [-1, 1])
    if classes.tolist() in codings and np.unique(y).tolist() in codings:
        # Copies of one data set come in both codings, so a test file may have the other one.
        return np.where(y == 1, 1.0, -1.0)
    return membership(y, classes) @ np.array([-1.0, 1.0])


def _first_word(y: Array) -> int:
    """The first row of a text target that holds something other than a number."""
    return next(i for i, row in enumerate(y) if None in map(number_in, np.atleast_1d(row)))
