"""The options with which msbench compiles, and the compiled form of `prefetch` and `count_ones`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from msbench.jit.elementary import count_ones
from msbench.jit.hints import prefetch

# These two flags vectorise sums. Full fastmath would also make `isnan` always false.
OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
INLINED = {"strict": False, "jit_options": {**OPTIONS, "forceinline": True}}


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


@overload(prefetch, **INLINED)
def _compiled_prefetch(array: Any, index: Any) -> Any:
    return lambda array, index: _prefetch(array, index)


@intrinsic
def _count_ones(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@overload(count_ones, **INLINED)
def _compiled_count_ones(word: Any) -> Any:
    return lambda word: _count_ones(word)
