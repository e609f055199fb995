"""What a data source gives a problem: checked arrays, and the ways to read their target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from msbench import InputError
from msbench_problems.arrays import Array, Matrix


@dataclass(frozen=True)
class Dataset:
    """A design `X`, dense or sparse, and a target `y` of numbers or class labels."""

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
        X = _matrix(self.X, "X")
        checked = {"X": X, "y": _target(self.y, "y", X.shape[0])}
        if self.w_true is not None:
            checked["w_true"] = _target(self.w_true, "w_true", X.shape[1], "columns")
        if self.X_test is not None:
            checked["X_test"] = test = _matrix(self.X_test, "X_test")
            checked["y_test"] = _target(self.y_test, "y_test", test.shape[0])
            if test.shape[1] != X.shape[1]:
                raise InputError(f"X has {X.shape[1]} columns, but X_test has {test.shape[1]}.")
        vars(self).update(checked)

    def describe(self) -> str:
        """What was read, for the user to check."""
        (n, p), y = self.X.shape, self.y
        filled = self.X.count_nonzero() if sp.issparse(self.X) else np.count_nonzero(self.X)
        storage = f"{'sparse' if sp.issparse(self.X) else 'dense'}, {filled / (n * p):.2%} nonzero"
        labels, counts = np.unique(y, return_counts=True)
        if y.ndim > 1:
            content = f"{y.shape[1]} responses"
        elif len(labels) <= 10:
            listed = (
                f"{_label(label)} ({count:,})" for label, count in zip(labels, counts, strict=True)
            )
            content = f"classes {', '.join(listed)}"
        else:
            content = f"{len(labels):,} values from {_label(labels[0])} to {_label(labels[-1])}"
        test = "" if self.X_test is None else f"; {self.X_test.shape[0]:,} test rows"
        return f"{n:,} × {p:,}, {storage}; target {self.target_name}: {content}{test}"

    def split(self, share: float, seed: int) -> "Dataset":
        """With this share of the rows, drawn at random, as the test set."""
        if not share:
            return self
        if self.X_test is not None:
            raise InputError("data.split is given, but the data has a test set already.")
        order = np.random.default_rng(seed).permutation(len(self.y))
        test, train = map(np.sort, np.split(order, [max(1, round(share * len(order)))]))
        X, y = self.X, self.y
        return replace(self, X=X[train], y=y[train], X_test=X[test], y_test=y[test])

    def standardized(self, wanted: bool = True) -> "Dataset":
        """Columns with variance 1 and, unless that would fill in a sparse matrix, mean 0."""
        if not wanted:
            return self
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler(with_mean=not sp.issparse(self.X)).fit(self.X)
        return replace(
            self,
            X=scaler.transform(self.X),
            X_test=None if self.X_test is None else scaler.transform(self.X_test),
            w_true=None if self.w_true is None else (self.w_true.T * scaler.scale_).T,
        )

    def for_regression(self) -> "Dataset":
        """One real target. Two classes that are named in words count as −1 and +1."""
        self._check_one_target()
        if self.y.dtype.kind == "f":
            return self
        if len(np.unique(self.y)) == 2:
            return self.for_two_classes()
        row = next((i for i, label in enumerate(self.y) if not _is_number(label)), 0)
        raise InputError(
            f"the target must be numbers or two classes, but it has {len(np.unique(self.y))} "
            f"different labels, such as {_label(self.y[row])} in row {row + 1}."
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
        return self

    def for_two_classes(self) -> "Dataset":
        """Targets of −1 and +1. The label that sorts last is +1."""
        self._check_one_target()
        if self.latent:
            return self._recoded(lambda y: np.where(y > 0, 1.0, -1.0))
        classes = self._classes()
        if len(classes) > 2:
            row = np.sort(np.unique(self.y, return_index=True)[1])[2]
            raise InputError(
                f"two classes are needed, but the target has {len(classes)}: a third class, "
                f"{_label(self.y[row])}, first appears in row {row + 1}."
            )
        return self._recoded(lambda y: np.where(y == classes[1], 1.0, -1.0))

    def for_many_classes(self) -> "Dataset":
        """A column of zeros and ones for each class, in sorted order."""
        self._check_one_target()
        data = self.for_two_classes() if self.latent else self
        classes = data._classes()
        if len(classes) > max(20, len(self.y) / 2):
            raise InputError(
                f"the target has {len(classes)} values in {len(self.y)} rows: too many classes."
            )
        return data._recoded(lambda y: 1.0 * (y[:, None] == classes))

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
                f"has the label {_label(classes[0])}."
            )
        if self.y_test is not None and not (known := np.isin(self.y_test, classes)).all():
            row = int(np.argmin(known))
            label = _label(self.y_test[row])
            raise InputError(f"row {row + 1} of y_test has the class {label}, which y lacks.")
        return classes

    def _recoded(self, code: Any) -> "Dataset":
        y_test = None if self.y_test is None else code(self.y_test)
        return replace(self, y=code(self.y), y_test=y_test, latent=False)

    def _check_one_target(self) -> None:
        if self.y.ndim != 1:
            raise InputError(f"this problem takes one target, but y has {self.y.shape[1]} columns.")


def _matrix(X: Any, name: str) -> Matrix:
    X = X if sp.issparse(X) else np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"{name} must be a matrix with rows and columns, but has shape {X.shape}.")
    if X.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {X.dtype.name}.")
    X = _canonical(X, name) if sp.issparse(X) else X.astype(np.float64, copy=False)
    _check_finite(X, name)
    return X


def _canonical(X: Any, name: str) -> Matrix:
    if max(X.shape) > max(10**7, 100 * X.nnz):
        raise InputError(
            f"{name} declares the shape {X.shape[0]:,} × {X.shape[1]:,} for {X.nnz:,} entries. "
            "Is an index wrong? If not, renumber the features."
        )
    try:
        if X.format in ("csr", "csc"):
            X.check_format()  # Kernels trust the indices.
    except ValueError as error:
        raise InputError(f"{name} is a malformed sparse matrix: {error}.") from None
    X = (sp.csc_array if X.format == "csc" else sp.csr_array)(X.astype(np.float64))
    X.sum_duplicates()
    if max(X.nnz + X.shape[0], *X.shape) >= 2**31 - 1:
        raise InputError(f"{name} has shape {X.shape} and {X.nnz} entries; the limit is 2^31.")
    X.indices, X.indptr = sp.safely_cast_index_arrays(X, np.int32)
    return X


def _target(y: Any, name: str, length: int, axis: str = "rows") -> Array:
    y = np.atleast_1d(y.toarray() if sp.issparse(y) else np.asarray(y))
    if y.ndim == 2 and y.shape in ((length, 1), (1, length)):
        y = y.ravel()
    if y.ndim > 2 or len(y) != length:
        raise InputError(f"{name} has shape {y.shape}, but its matrix has {length} {axis}.")
    if y.dtype.kind == "c":
        raise InputError(f"{name} must hold real numbers, not {y.dtype.name}.")
    try:
        y = np.ascontiguousarray(y, dtype=np.float64)
    except ValueError:
        return y.astype(str)
    _check_finite(y, name)
    return y


def _check_finite(values: Matrix, name: str) -> None:
    if np.isfinite(values.data if sp.issparse(values) else values).all():
        return
    entries = sp.coo_array(values.reshape(values.shape[0], -1)).tocsr().tocoo()
    first = np.argmin(np.isfinite(entries.data))
    column = f", column {entries.col[first] + 1}" if values.ndim == 2 else ""
    what = "NaN (a missing value)" if np.isnan(entries.data[first]) else "inf (an infinite value)"
    raise InputError(f"{name} has {what} in row {entries.row[first] + 1}{column}.")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _label(value: Any) -> str:
    return repr(str(value)) if isinstance(value, str) else f"{value:g}"
