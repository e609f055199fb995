"""The svmlight format of LIBSVM: `label index:value ...` on each line."""

from io import BytesIO
from typing import Any

from sklearn.datasets import load_svmlight_file

from msbench import InputError
from msbench_problems.dataset import Dataset


def read(content: str) -> Dataset:
    """Indices count from 1, unless a 0 occurs."""
    try:
        X, y = _parse(content)
    except (ValueError, OverflowError) as error:
        number, line = _first_bad_line(content.split("\n"))
        raise InputError(f"line {number} is not svmlight ({error}): {line[:80]!r}") from None
    return Dataset(X, y)


def _parse(content: str) -> Any:
    return load_svmlight_file(BytesIO(content.encode()))


def _first_bad_line(lines: list[str]) -> tuple[int, str]:
    """The parser does not say where it failed, so bisect."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _parse("\n".join(lines[low:middle]))
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low + 1, lines[low]
