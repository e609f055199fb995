"""Make the view on which a solver is warmed up. It must teach the solver nothing of the answer."""

from typing import Any

from msbench.plugins.contract import HasDecoy
from msbench.trial.copies import new_arrays

_FACTOR = 0.9


def decoy_of(own_view: Any, original: Any) -> Any:
    """Use up a copy of a view for one with its classes, shapes and layout, but other numbers."""
    if isinstance(own_view, HasDecoy):
        return own_view.decoy()
    for array in new_arrays(own_view, original):
        if array.dtype.kind == "f":
            array *= _FACTOR
    return own_view
