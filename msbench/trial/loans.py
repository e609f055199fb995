"""Lend one private copy of a view to run after run, for as long as none has changed its numbers.

A digest reads the arrays once, which costs a fraction of copying them into another layout.
"""

import copy
from typing import Any

import numpy as np
from xxhash import xxh3_128_intdigest

from msbench.plugins.contract import arranged
from msbench.trial.copies import arrays_in, detached


class Loan:
    """A copy of a view in one layout. Each borrower gets objects of its own around its arrays."""

    def __init__(self, original: Any, layout: str | None) -> None:
        self._layout, self._view = layout, detached(arranged(original, layout), original)
        self._arrays = [array for array in arrays_in(self._view) if _can_be_lent(array)]
        self._digests = self._find_digests()

    def serves(self, layout: str | None) -> bool:
        """Whether the copy has this layout, and still has the numbers of the original."""
        return layout == self._layout and self._find_digests() == self._digests

    def lend(self) -> Any:
        return copy.deepcopy(self._view, {id(array): array.view() for array in self._arrays})

    def _find_digests(self) -> list[int]:
        return [xxh3_128_intdigest(array.ravel("K").view(np.uint8).data) for array in self._arrays]


def _can_be_lent(array: np.ndarray) -> bool:
    return type(array) is np.ndarray and array.flags.forc and not array.dtype.hasobject
