"""The svmlight format of LIBSVM: `label index:value ...` on each line."""

import re
from io import BytesIO

from sklearn.datasets import load_svmlight_file

from msbench import InputError
from msbench_problems.arrays import Array, Matrix
from msbench_problems.data._readers.held_out import reading_test_file, with_test_set
from msbench_problems.dataset import Dataset

_LABEL = r"[ \t]*[-+]?[\d.,]+([eE][-+]?\d+)?"
_PAIR = r"[ \t]+(qid|\d+):[^\s:,;|]+"
#: A label and two pairs, or one that ends the line. A date and a time, `2024-01-31 12:30`, is not.
_ROW = re.compile(rf"^{_LABEL}{_PAIR}({_PAIR}|[ \t]*(#|$))", re.MULTILINE)


def matches(content: str) -> bool:
    """Whether the text is in this format rather than a table."""
    return _ROW.search(content, 0, 1_000_000) is not None


def read(content: str, test_content: str | None) -> Dataset:
    """Read the text of a data file, and of any test file.

    The features run from index 1, or from 0 if that occurs, to the data file's largest index.
    Features that only the test file has are left out, since they have no coefficient.
    """
    X, y = _arrays(content)
    first = 1 if X.nnz and X.indices.min() > 0 else 0
    data = Dataset(X[:, first:], y, target_name="label")
    if test_content is None:
        return data
    with reading_test_file():
        X_test, y_test = _arrays(test_content)
        X_test.resize(len(y_test), X.shape[1])
        return with_test_set(data, Dataset(X_test[:, first:], y_test))


def _arrays(content: str) -> tuple[Matrix, Array]:
    try:
        return _parse(content)
    except (ValueError, OverflowError) as error:
        number, line = _first_bad_line(content.split("\n"))
        raise InputError(f"line {number} is not svmlight ({error}): {line[:80]!r}") from None


def _parse(content: str) -> tuple[Matrix, Array]:
    """Column j holds the feature with index j."""
    return load_svmlight_file(BytesIO(content.encode()), zero_based=True)


def _is_bad(content: str) -> bool:
    try:
        _parse(content)
    except (ValueError, OverflowError):
        return True
    return False


def _first_bad_line(lines: list[str]) -> tuple[int, str]:
    """Find the first bad line and its number by bisection, since the parser does not name it."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _is_bad("\n".join(lines[low:middle])) else (middle, high)
    return low + 1, lines[low]
