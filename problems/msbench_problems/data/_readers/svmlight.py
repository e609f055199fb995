"""The svmlight format of LIBSVM: `label index:value ...` on each line."""

from io import BytesIO
from typing import Any

from sklearn.datasets import load_svmlight_files

from msbench import InputError
from msbench_problems.dataset import Dataset


def read(contents: list[str]) -> list[Dataset]:
    """A data set for each text. Indices count from 1, unless a 0 occurs in any."""
    try:
        arrays = _parse(*contents)
    except (ValueError, OverflowError) as error:
        number, line = _first_bad_line(next(filter(_is_bad, contents)).split("\n"))
        raise InputError(f"line {number} is not svmlight ({error}): {line[:80]!r}") from None
    pairs = zip(arrays[::2], arrays[1::2], strict=True)
    return [Dataset(X, y, target_name="label") for X, y in pairs]


def _parse(*contents: str) -> Any:
    return load_svmlight_files([BytesIO(content.encode()) for content in contents])


def _is_bad(content: str) -> bool:
    try:
        _parse(content)
    except (ValueError, OverflowError):
        return True
    return False


def _first_bad_line(lines: list[str]) -> tuple[int, str]:
    """The parser does not say where it failed, so bisect."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _is_bad("\n".join(lines[low:middle])) else (middle, high)
    return low + 1, lines[low]
