"""Teach numba the type of a `Struct`, with its fields and its methods."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    make_attribute_wrapper,
    models,
    overload_attribute,
    overload_method,
    register_model,
    unbox,
)

from msbench.identity.code import class_digest
from msbench.identity.hashing import digest
from msbench.jit import blas, series  # noqa: F401  (They register what methods may call.)
from msbench.jit.intrinsics import INLINED

_types: dict[tuple[Any, ...], "StructType"] = {}


class StructType(types.Type):
    """The numba type of a struct. Its label holds a digest of the class's code, so that neither
    the disk cache nor the linker can take one class, or one version of it, for another."""

    def __init__(self, members: tuple[tuple[str, Any], ...]) -> None:
        self.members = members
        layout = digest(*(f"{name}:{member}" for name, member in members))
        super().__init__(f"{type(self).__name__}_{layout[:8]}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self).__name__, self.members)


class _StructModel(models.StructModel):
    def __init__(self, manager: Any, struct_type: StructType) -> None:
        super().__init__(manager, struct_type, [(_slot(n), t) for n, t in struct_type.members])

    def traverse(self, builder: Any) -> list[Any]:
        """There are no references to count: see `_borrowed`."""
        return []


def _slot(field: str) -> str:
    """Name a field for numba, whose proxies reserve the names that start with an underscore."""
    return f"field_{field}"


@cache
def _type_class(label: str) -> type[StructType]:
    type_class = type(label, (StructType,), {})
    register_model(type_class)(_StructModel)
    return type_class


def _rebuild(label: str, members: tuple[tuple[str, Any], ...]) -> StructType:
    return _type_class(label)(members)


def type_of(struct: Any) -> StructType:
    """The numba type of a struct, from its class and the types of its fields.

    numba takes microseconds to find or to hash a field's type, which a small solve would notice.
    """
    cls: Any = type(struct)
    type_class, fields = _expose(cls)
    values, kinds = vars(struct), [type_class]
    for name in fields:
        kind = type(value := values[name])
        if kind is np.ndarray or kind is np.void:
            kinds += value.dtype, value.ndim, value.flags.num, kind
        elif kind is float or kind is bool:
            kinds.append(kind)
        else:
            kinds.append((getattr(value, "_numba_type_", None) or numba.typeof(value)).name)
    if (found := _types.get(key := tuple(kinds))) is None:
        found = _types[key] = type_class(tuple((n, numba.typeof(values[n])) for n in fields))
    return found


@cache
def _expose(cls: type) -> tuple[Any, list[str]]:
    """Teach numba a class's fields, methods and numeric constants."""
    type_class = _type_class(f"{cls.__name__}_{class_digest(cls)[:16]}")
    fields = [field.name for field in dataclasses.fields(cls)]
    for name in fields:
        make_attribute_wrapper(type_class, _slot(name), name)
    for name, member in inspect.getmembers(cls):
        if name.startswith("__") or name in fields:
            continue
        if inspect.isfunction(member):
            overload_method(type_class, name, **INLINED)(_implemented_by(member))
        elif isinstance(member, (bool, int, float)):
            overload_attribute(type_class, name, **INLINED)(_implemented_by(_returning(member)))
    return type_class, fields


def _implemented_by(function: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*arguments: Any) -> Callable[..., Any]:
        return function

    vars(choose)["__signature__"] = inspect.signature(function)
    return choose


def _returning(value: float) -> Callable[[Any], float]:
    return lambda self: value


@unbox(StructType)
def _unbox(struct_type: StructType, python_object: Any, context: Any) -> NativeValue:
    struct = cgutils.create_struct_proxy(struct_type)(context.context, context.builder)
    for name, member in struct_type.members:
        attribute = context.pyapi.object_getattr_string(python_object, name)
        setattr(
            struct, _slot(name), _borrowed(context, member, context.unbox(member, attribute).value)
        )
        context.pyapi.decref(attribute)
    failed = cgutils.is_not_null(context.builder, context.pyapi.err_occurred())
    return NativeValue(struct._getvalue(), is_error=failed)


def _borrowed(context: Any, member: Any, value: Any) -> Any:
    """The value without its reference count: the Python struct keeps it alive during a call.

    numba cannot prune the counting round a method that may raise, and those atomic operations
    would cost several times the method itself.
    """
    if not isinstance(member, (types.Array, types.NumPyRandomGeneratorType)):
        return value
    context.context.nrt.decref(context.builder, member, value)
    proxy = cgutils.create_struct_proxy(member)(context.context, context.builder, value=value)
    proxy.meminfo = cgutils.get_null_value(proxy.meminfo.type)
    return proxy._getvalue()
