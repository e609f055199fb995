"""The compiled form of `elementary`: power series without branches, right to the last digit."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from msbench.jit.elementary import exp, softplus

# Reordering these sums would undo the care that they take over rounding.
_IN_ORDER = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}
#: Adding this number rounds to a whole one, which then stands in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
#: log 2, as a number with few digits and the rest.
_LOG_2_HEAD, _LOG_2_TAIL = 0.693145751953125, 1.4286068203094173e-06
_EXP_TERMS = tuple(1 / math.factorial(k) for k in range(14))
_ARTANH_TERMS = tuple(1 / (2 * k + 1) for k in range(16))


@register_jitable(**_IN_ORDER)
def _polynomial(terms: tuple[float, ...], x: float) -> float:
    """Apply Horner's rule to the even and the odd terms apart, which halves the wait."""
    even = odd = 0.0
    for k in range(len(terms) - 2, -1, -2):
        even, odd = even * (x * x) + terms[k], odd * (x * x) + terms[k + 1]
    return even + odd * x


def _exp_of_number(x: float) -> float:
    """With x = k log 2 + r, multiply the series in r by 2^k, which is put together from bits."""
    rounded = np.float64(x * (1 / math.log(2)) + _ROUNDER)
    k = rounded - _ROUNDER
    power = np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
    value = power * _polynomial(_EXP_TERMS, x - k * _LOG_2_HEAD - k * _LOG_2_TAIL)
    return 0.0 if x < -708 else math.inf if x > 709 else value


def _softplus_of_number(x: float) -> float:
    """log(1 + e) is 2 artanh(e / (2 + e)), whose argument is at most a third here."""
    small = exp(-abs(x))
    ratio = small / (2 + small)
    return (x if x > 0 else 0.0) + 2 * ratio * _polynomial(_ARTANH_TERMS, ratio * ratio)


@overload(exp, strict=False, jit_options=_IN_ORDER)
def _compiled_exp(x: Any) -> Any:
    return _exp_of_number if isinstance(x, types.Number) else exp


@overload(softplus, strict=False, jit_options=_IN_ORDER)
def _compiled_softplus(x: Any) -> Any:
    return _softplus_of_number if isinstance(x, types.Number) else softplus
