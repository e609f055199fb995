"""Class labels, which may be numbers, text, or a mixture such as `1`, `2` and `3+`."""

import math
import unicodedata

import numpy as np

from msbench_problems.arrays import Array


def number_in(text: str) -> float | None:
    """The number that the text spells, or None if it spells none."""
    if "_" in text:  # Python reads 2024_01 as 202401, which no data file means.
        return None
    try:
        return float(text)
    except ValueError:
        return None


def spelling(label: str | float) -> str:
    """The one text that stands for a label, so that 1, `1.0` and `+1` are the same class."""
    value = number_in(label) if isinstance(label, str) else float(label)
    if value is not None and math.isfinite(value):
        return repr(value + 0.0).removesuffix(".0")  # Adding zero turns −0 into 0.
    return unicodedata.normalize("NFC", str(label).strip())


def membership(y: Array, classes: Array) -> Array:
    """Whether each row has each class. A row whose label is none of them is all False."""
    if y.dtype.kind != classes.dtype.kind:
        y, classes = _as_text(y), _as_text(classes)
    return y[:, None] == classes


def shown(label: str | float) -> str:
    """A label as messages print it."""
    return repr(str(label)) if isinstance(label, str) else f"{label:g}"


def _as_text(y: Array) -> Array:
    distinct, positions = np.unique(y, return_inverse=True)
    return np.array([spelling(label) for label in distinct])[positions]
