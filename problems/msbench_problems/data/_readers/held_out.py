"""Add the rows of a test file to a data set."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from msbench import InputError
from msbench_problems import labels
from msbench_problems.arrays import Array
from msbench_problems.dataset import Dataset


@contextmanager
def reading_test_file() -> Iterator[None]:
    """Mark any `InputError` as the test file's, since messages otherwise name the data file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in the test file, {error}") from None


def with_test_set(data: Dataset, test: Dataset) -> Dataset:
    """`data` with the rows of `test`, whose columns must be in the same order already."""
    joined = replace(data, X_test=test.X, y_test=test.y)
    if data.y.ndim == 1 and "U" in (data.y.dtype.kind, test.y.dtype.kind):
        _check_same_spelling(data.y, test.y)
    return joined


def _check_same_spelling(y: Array, y_test: Array) -> None:
    """Refuse test labels that look like other spellings of the training labels.

    They would otherwise count as new classes, and all of their rows as errors.
    """
    known, tested = ({labels.spelling(label) for label in np.unique(v)} for v in (y, y_test))
    new, absent = sorted(tested - known), sorted(known - tested)
    if len(tested) > 1 and not tested & known:
        raise InputError(
            f"no label is one of the data file's: it has {new[0]!r}, for example, where the data "
            f"file has {absent[0]!r}. Give each class the same label in both files."
        )
    by_outline = {_outline(label): label for label in absent}
    for label in new:
        if _outline(label) in by_outline:
            raise InputError(
                f"the label {label!r} looks like the data file's {by_outline[_outline(label)]!r}. "
                "Spell each class the same way in both files, and save both as UTF-8."
            )


def _outline(label: str) -> str:
    """A label in Latin letters without its case and accents, which an encoding may have changed."""
    return re.sub(r"[^\x00-\x7f]", "?", label.lower()) if re.search("[A-Za-z]", label) else label
