"""Size and copy the objects that plugins return, without knowing their classes."""

import copy
import gc
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

#: No spare copy of data with this many bytes is kept in memory. It is made again when needed.
LARGE = 50_000_000
_SHARED_BY_ALL = (type, ModuleType, FunctionType)


def arrays_in(value: Any) -> list[np.ndarray]:
    """List the arrays that an object holds, at any depth."""
    found, seen, waiting = [], set(), [value]
    while waiting:
        part = waiting.pop()
        if id(part) not in seen and not isinstance(part, _SHARED_BY_ALL):
            seen.add(id(part))
            if isinstance(part, np.ndarray):
                found.append(part)
            waiting += gc.get_referents(part)
    return found


def bytes_in(value: Any) -> int:
    """Add up the sizes of an object's arrays."""
    return sum(array.nbytes for array in arrays_in(value))


def new_arrays(derived: Any, source: Any) -> list[np.ndarray]:
    """List the arrays of an object that share no memory with the one that it was made from."""
    old = {id(_owner(array)) for array in arrays_in(source)}
    return [array for array in arrays_in(derived) if id(_owner(array)) not in old]


def detached(derived: Any, source: Any) -> Any:
    """Copy an object that was just made from `source`, but keep those arrays that are new."""
    return copy.deepcopy(derived, {id(array): array for array in new_arrays(derived, source)})


def _owner(array: np.ndarray) -> Any:
    """Find the object whose memory an array shows."""
    owner: Any = array
    while getattr(owner, "base", None) is not None:
        owner = owner.base
    return owner
