"""Make a solver forget what each run taught it, so that a cache of answers cannot win.

A snapshot is taken after the warm-up, which is on a decoy. It covers all that the solver's own code
can reach: the globals of its modules, closures, default arguments, attributes of functions and
classes, and `functools` caches. Installed libraries are not looked into.
"""

import inspect
import sys
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping
from functools import cache, partial
from operator import is_
from types import (
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from msbench.identity import sources

#: A larger array is taken for data, and is not copied.
_LARGEST_ARRAY = 1_000_000
_UNSET = object()
_PLAIN = (int, float, str, bytes, bool, type(None))


class _Saved(ABC):
    """One mutable object, with what it held."""

    @abstractmethod
    def restore(self) -> None:
        """Put back what it held, if that has changed."""


class _SavedDict(_Saved):
    """A dictionary, which may be the namespace of a module, a function or an object."""

    def __init__(self, mapping: Any) -> None:
        self._mapping, self._items = mapping, dict(mapping)

    def restore(self) -> None:
        now, then = self._mapping, self._items
        if len(now) == len(then) and all(map(is_, now.values(), then.values())):
            return
        # What Python itself has added stays: an imported module, or a register of warnings.
        then |= {key: value for key, value in now.items() if _is_pythons_own(key, value)}
        for key in now.keys() - then.keys():
            self._delete(key)
        for key, value in then.items():
            if key not in now or now[key] is not value:
                self._set(key, value)
        self._items = dict(now)

    def _set(self, key: Any, value: Any) -> None:
        self._mapping[key] = value

    def _delete(self, key: Any) -> None:
        del self._mapping[key]


class _SavedClass(_SavedDict):
    def __init__(self, cls: type) -> None:
        super().__init__(vars(cls))
        self._class = cls

    def _set(self, key: Any, value: Any) -> None:
        setattr(self._class, key, value)

    def _delete(self, key: Any) -> None:
        delattr(self._class, key)


class _SavedSequence(_Saved):
    def __init__(self, sequence: list[Any] | deque[Any]) -> None:
        self._sequence, self._items = sequence, list(sequence)

    def restore(self) -> None:
        now = self._sequence
        if len(now) != len(self._items) or not all(map(is_, now, self._items)):
            now.clear()
            now.extend(self._items)


class _SavedSet(_Saved):
    def __init__(self, members: set[Any]) -> None:
        self._members, self._copy = members, set(members)

    def restore(self) -> None:
        if self._members != self._copy:
            self._members.clear()
            self._members.update(self._copy)


class _SavedArray(_Saved):
    def __init__(self, array: np.ndarray) -> None:
        self._array, self._copy = array, array.copy()

    def restore(self) -> None:
        if self._array.flags.writeable:
            self._array[...] = self._copy


class _SavedCell(_Saved):
    """A variable of a closure."""

    def __init__(self, cell: CellType) -> None:
        self._cell, self._value = cell, cell.cell_contents

    def restore(self) -> None:
        self._cell.cell_contents = self._value


class _SavedSlots(_Saved):
    """The attributes of an object whose class has `__slots__`."""

    def __init__(self, owner: Any, slots: list[MemberDescriptorType]) -> None:
        self._owner = owner
        self.values = {slot: getattr(owner, slot.__name__, _UNSET) for slot in slots}

    def restore(self) -> None:
        for slot, value in self.values.items():
            if value is not _UNSET:
                slot.__set__(self._owner, value)
            elif hasattr(self._owner, slot.__name__):
                slot.__delete__(self._owner)


class _SavedCache(_Saved):
    """A `functools` cache, which can only be emptied. That is done if it has learnt something."""

    def __init__(self, function: Any) -> None:
        self._function, self._misses = function, function.cache_info().misses

    def restore(self) -> None:
        if self._function.cache_info().misses != self._misses:
            self._function.cache_clear()
            self._misses = 0


class SolverState:
    """A snapshot of all the mutable objects that can be reached from some roots."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self._saved: list[_Saved] = []
        #: Most functions never get an attribute, so all their namespaces are checked in one pass.
        self._empty: list[dict[Any, Any]] = []
        pending, seen = list(roots), {}
        while pending:
            value = pending.pop()
            if not isinstance(value, _PLAIN) and id(value) not in seen:
                seen[id(value)] = value
                pending += self._save(value)

    def restore(self) -> None:
        if any(self._empty):
            for mapping in self._empty:
                mapping.clear()
        for saved in self._saved:
            saved.restore()

    def _save(self, value: Any) -> Iterable[Any]:
        """Save one object if it is mutable, and give the objects that it refers to."""
        if isinstance(value, dict):
            if value:
                self._saved.append(_SavedDict(value))
            else:
                self._empty.append(value)
            return [item for key, item in value.items() if not _is_dunder(key)]
        if isinstance(value, (list, deque)):
            self._saved.append(_SavedSequence(value))
            return value
        if isinstance(value, tuple):
            return value
        if isinstance(value, set):
            self._saved.append(_SavedSet(value))
        elif isinstance(value, np.ndarray) and value.size <= _LARGEST_ARRAY:
            self._saved.append(_SavedArray(value))
        elif isinstance(value, CellType) and value != CellType():  # It may be empty.
            self._saved.append(_SavedCell(value))
            return [value.cell_contents]
        return self._save_code(value)

    def _save_code(self, value: Any) -> Iterable[Any]:
        """Do the same for a module, a function, a class or an object, if it is the user's own."""
        if isinstance(value, ModuleType):
            is_followed = value.__name__ != "__main__" and _is_own(value.__name__)
            return [vars(value)] if is_followed else []
        if isinstance(value, FunctionType):
            if not _is_own(value.__globals__.get("__name__")):
                return [vars(value)["__wrapped__"]] if "__wrapped__" in vars(value) else []
            held = value.__closure__, value.__defaults__, value.__kwdefaults__
            return [value.__globals__, vars(value), *held]
        if isinstance(value, (staticmethod, classmethod)):
            return [value.__func__]
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, _CACHE_WRAPPER):
            if not _is_own(value.__module__):
                return []
            self._saved.append(_SavedCache(value))
            return [value.__wrapped__]
        if inspect.isclass(value):
            if not _is_own(value.__module__):
                return []
            self._saved.append(_SavedClass(value))
            return [item for key, item in vars(value).items() if not _is_dunder(key)]
        return self._save_object(value)

    def _save_object(self, value: Any) -> Iterable[Any]:
        """Do the same for an object of the user's own class, or one that only holds things."""
        cls = type(value)
        if not _is_own(cls.__module__):
            is_holder = isinstance(value, (SimpleNamespace, threading.local, Mapping))
            return (
                [getattr(value, "__dict__", None)] if is_holder and cls.__module__ != "os" else []
            )
        members = (
            m for base in cls.__mro__ if "__slots__" in vars(base) for m in vars(base).values()
        )
        slots = _SavedSlots(value, [m for m in members if isinstance(m, MemberDescriptorType)])
        if slots.values:
            self._saved.append(slots)
        return [cls, getattr(value, "__dict__", None), *slots.values.values()]


_CACHE_WRAPPER = type(cache(int))


def _is_own(module: str | None) -> bool:
    """Whether a module is a plugin's or a helper's, and not Python's, msbench's or a library's."""
    top = str(module).partition(".")[0]
    if top == "msbench" or top in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(str(module)), "__file__", None)
    return module == "__main__" or (file is not None and not sources.is_library(top, file))


def _is_dunder(key: Any) -> bool:
    return isinstance(key, str) and key.startswith("__") and key.endswith("__")


def _is_pythons_own(key: Any, value: Any) -> bool:
    return _is_dunder(key) or isinstance(value, ModuleType)
