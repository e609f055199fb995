"""Matrix products in place, for which a kernel calls BLAS. `blas` gives their compiled form.

In a kernel, the matrices are float64, and may be slices of larger ones whose rows are contiguous.
"""

from typing import Any

import numpy as np


def multiply(a: Any, vector: Any, out: Any) -> None:
    """out = a · vector."""
    out[:] = a @ vector


def add_row_products(a: Any, b: Any, out: Any) -> None:
    """out += a b'."""
    out += a @ b.T


def add_row_gram(a: Any, out: Any) -> None:
    """out += a a', on and below the diagonal."""
    out += np.tril(a @ a.T)


def subtract_column_gram(a: Any, out: Any) -> None:
    """out −= a'a, on and above the diagonal."""
    out -= np.triu(a.T @ a)


def divide_by_transpose(upper: Any, out: Any) -> None:
    """Multiply `out` from the left by the inverse of the transpose of an upper triangle."""
    out[:] = np.linalg.solve(np.triu(upper).T, out)
