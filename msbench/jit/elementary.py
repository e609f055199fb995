"""Functions of arrays and numbers, over which a kernel's loops can be vectorised.

The C library's own take one number at a time. `series` and `intrinsics` give the compiled forms.
"""

from typing import Any

import numpy as np


def exp(x: Any) -> Any:
    """The exponential. In a kernel, it is 0 below −708 and infinite above 709."""
    return np.exp(x)


def softplus(x: Any) -> Any:
    """log(1 + exp(x)), without overflow."""
    return np.maximum(0.0, x) + np.log1p(np.exp(-np.abs(x)))


def count_ones(word: Any) -> Any:
    """How many bits of an unsigned 64-bit integer are set."""
    return np.bitwise_count(word)
