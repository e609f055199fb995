"""Arrays that are cheap to touch for the first time, which a short solve would notice."""

import math
from collections.abc import Callable

from msbench_problems.arrays import Array

#: The float64 entries of a huge page, and the fewest for which one beats ordinary pages.
_HUGE_PAGE, _WORTHWHILE = 2**18, 2**15


def on_huge_pages(allocate: Callable[[int], Array], *shape: int) -> Array:
    """Make an array with `np.empty` or `np.zeros`. Unless it is small, it begins at a huge page.

    Linux supplies those many times faster for each byte. NumPy asks for them under arrays of 4 MB
    or more, but does not align these.
    """
    size = math.prod(shape)
    if size < _WORTHWHILE:
        return allocate(size).reshape(shape)
    spacious = allocate(size + 2 * _HUGE_PAGE)
    start = -spacious.ctypes.data // spacious.itemsize % _HUGE_PAGE
    return spacious[start : start + size].reshape(shape)
