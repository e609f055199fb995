"""Make the view on which a solver is warmed up. It must teach the solver nothing of the answer."""

import copy
from typing import Any

import numpy as np

from msbench.plugins.contract import HasDecoy

_FACTOR = 0.9


def decoy_of(view: Any) -> Any:
    """Give a view with the same classes, shapes and layout as this one, but with other numbers."""
    if isinstance(view, HasDecoy):
        return view.decoy()
    copies: dict[int, Any] = {}
    decoy = copy.deepcopy(view, copies)
    for part in copies.values():
        if isinstance(part, np.ndarray) and part.dtype.kind == "f":
            part *= _FACTOR
    return decoy
