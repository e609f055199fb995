"""Hints to the processor. They do nothing in Python; `intrinsics` gives their compiled form."""

from typing import Any


def prefetch(array: Any, index: int) -> None:
    """In a kernel, start to load the cache line of element `index` of a contiguous array.

    The index counts elements from the start of the array's memory, and may be out of bounds.
    """
