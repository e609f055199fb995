"""The numba side of `kernel`, `Struct` and `prefetch`."""

import dataclasses
import inspect
import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from filelock import FileLock
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import (
    NativeValue,
    intrinsic,
    make_attribute_wrapper,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
    unbox,
)

from msbench.jit.kernel import prefetch
from msbench.plugins import fingerprint, numba_cache

# These two flags vectorise sums. Full fastmath would also make `isnan` always false.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_INLINED = {"strict": False, "jit_options": {**_OPTIONS, "forceinline": True}}


def compile_cached(function: Callable[..., Any]) -> Any:
    """A dispatcher whose disk cache is written by one process at a time."""
    numba_cache.activate()
    cached = fingerprint.is_importable(function) and os.path.exists(inspect.getfile(function))
    dispatcher = numba.njit(cache=cached, nogil=True, **_OPTIONS)(function)
    if cached:
        lock = FileLock(os.path.join(dispatcher.stats.cache_path, f"{function.__name__}.lock"))
        unlocked = dispatcher.compile

        def compile_locked(signature: Any) -> Any:
            # numba's own lock comes first, since the harness stops its clock on that one.
            with global_compiler_lock, lock:
                return unlocked(signature)

        dispatcher.compile = compile_locked
    return dispatcher


class StructType(types.Type):
    """The numba type of a struct. Its label holds a digest of the class's code, so that neither
    the disk cache nor the linker can take one class, or one version of it, for another."""

    def __init__(self, members: tuple[tuple[str, Any], ...]) -> None:
        self.members = members
        layout = fingerprint.digest(*(f"{name}:{member}" for name, member in members))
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
    """numba's struct proxies keep names that start with an underscore for themselves."""
    return f"field_{field}"


@cache
def _type_class(label: str) -> type[StructType]:
    type_class = type(label, (StructType,), {})
    register_model(type_class)(_StructModel)
    return type_class


def _rebuild(label: str, members: tuple[tuple[str, Any], ...]) -> StructType:
    return _type_class(label)(members)


def type_of(struct: Any) -> StructType:
    """The numba type of a struct, from its class and the types of its fields."""
    cls: Any = type(struct)
    type_class, fields = _expose(cls)
    members = tuple((name, numba.typeof(getattr(struct, name))) for name in fields)
    return _interned(type_class, members)


@cache
def _interned(type_class: type[StructType], members: tuple[tuple[str, Any], ...]) -> StructType:
    return type_class(members)


@cache
def _expose(cls: type) -> tuple[Any, list[str]]:
    """Teach numba a class's fields, methods and numeric constants."""
    type_class = _type_class(f"{cls.__name__}_{fingerprint.code_digest(cls)[:16]}")
    fields = [field.name for field in dataclasses.fields(cls)]
    for name in fields:
        make_attribute_wrapper(type_class, _slot(name), name)
    for name, member in inspect.getmembers(cls):
        if name.startswith("__") or name in fields:
            continue
        if inspect.isfunction(member):
            overload_method(type_class, name, **_INLINED)(_implemented_by(member))
        elif isinstance(member, (bool, int, float)):
            overload_attribute(type_class, name, **_INLINED)(_implemented_by(_returning(member)))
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


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        offset = context.cast(builder, values[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        flags = [ir.Constant(cgutils.int32_t, flag) for flag in (0, 3, 1)]  # Read, keep, data.
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])
        return context.get_dummy_value()

    return types.void(array, index), generate


@overload(prefetch, **_INLINED)
def _compiled_prefetch(array: Any, index: Any) -> Any:
    return lambda array, index: _prefetch(array, index)
