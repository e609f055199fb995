"""Class labels, which may be numbers, text, or a mixture such as `1`, `2` and `3+`."""

import math
import unicodedata
from typing import Any

import numpy as np

from msbench import InputError
from msbench_problems.arrays import Array

#: The key `data.classes`: the classes to keep, or two lists of classes to set against each other.
Classes = list[int | float | str | list[int | float | str]] | None
_MOST_LISTED = 12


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


def sides_of(chosen: list[Any], y: Array) -> list[Array]:
    """Check `data.classes` against a target, and give its one or two lists of labels as text.

    A single class beside a list stands for a list of its own.
    """
    sides = [chosen]
    if any(isinstance(entry, list) for entry in chosen):
        sides = [entry if isinstance(entry, list) else [entry] for entry in chosen]
    listed = [spelling(label) for side in sides for label in side]
    if len(sides) > 2 or len(listed) < 2 or not all(sides):
        raise InputError(
            "data.classes should list two classes or more, as [3,8], or be two lists, as "
            "[[0,1],[2,3]]."
        )
    present = [spelling(label) for label in np.unique(y)]
    for label in listed:
        if listed.count(label) > 1:
            raise InputError(f"data.classes names the class {label!r} twice.")
        if label not in present:
            some = ", ".join(present[:_MOST_LISTED]) + ", ..." * (len(present) > _MOST_LISTED)
            raise InputError(f"data.classes names {label!r}, but the target's classes are {some}.")
    return [np.array([spelling(label) for label in side]) for side in sides]


def shown(label: str | float) -> str:
    """A label as messages print it."""
    return repr(str(label)) if isinstance(label, str) else f"{label:g}"


def _as_text(y: Array) -> Array:
    distinct, positions = np.unique(y, return_inverse=True)
    return np.array([spelling(label) for label in distinct])[positions]
