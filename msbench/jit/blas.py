"""The compiled form of `matrices`, which calls SciPy's BLAS.

numba's own products take only whole arrays, and have none for symmetric or triangular matrices.
BLAS stores by columns, and so sees the transpose of each matrix.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic, overload

from msbench.jit import matrices
from msbench.jit.intrinsics import INLINED

_PLAIN, _TRANSPOSED, _UPPER, _LOWER, _RIGHT = map(ord, "NTULR")


def _routine(name: str) -> Any:
    """Make a function that calls a routine with a tuple of arguments, each passed by reference.

    An array stands for two: its address, and the distance between its rows. A letter is passed as
    an integer, whose first byte it is. Cached code finds the routine by its symbol.
    """
    symbol = f"msbench_{name}"
    binding.add_symbol(symbol, get_cython_function_address("scipy.linalg.cython_blas", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers, kinds = [], signature.args[0]
        for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                pointers.append(array.data)
                value = builder.sdiv(builder.extract_value(array.strides, 0), array.itemsize)
                if kind.ndim == 2:  # NumPy gives a single row any stride.
                    width = builder.extract_value(array.shape, 1)
                    value = builder.select(builder.icmp_signed("<", value, width), width, value)
            if not isinstance(kind, types.Float):
                value = builder.trunc(value, cgutils.int32_t)
            pointers.append(cgutils.alloca_once_value(builder, value))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        builder.call(function, [builder.bitcast(each, cgutils.voidptr_t) for each in pointers])
        return context.get_dummy_value()

    return intrinsic(lambda typing_context, arguments: (types.void(arguments), generate))


_gemv, _gemm, _syrk, _trsm = map(_routine, ("dgemv", "dgemm", "dsyrk", "dtrsm"))


@overload(matrices.multiply, **INLINED)
def _multiply(a: Any, vector: Any, out: Any) -> Any:
    def call(a: Any, vector: Any, out: Any) -> None:
        if a.size:
            _gemv((_TRANSPOSED, a.shape[1], len(a), 1.0, a, vector, 0.0, out))

    return call


@overload(matrices.add_row_products, **INLINED)
def _add_row_products(a: Any, b: Any, out: Any) -> Any:
    def call(a: Any, b: Any, out: Any) -> None:
        if a.size and b.size:
            _gemm((_TRANSPOSED, _PLAIN, len(b), len(a), a.shape[1], 1.0, b, a, 1.0, out))

    return call


@overload(matrices.add_row_gram, **INLINED)
def _add_row_gram(a: Any, out: Any) -> Any:
    def call(a: Any, out: Any) -> None:
        if a.size:
            _syrk((_UPPER, _TRANSPOSED, len(a), a.shape[1], 1.0, a, 1.0, out))

    return call


@overload(matrices.subtract_column_gram, **INLINED)
def _subtract_column_gram(a: Any, out: Any) -> Any:
    def call(a: Any, out: Any) -> None:
        if a.size:
            _syrk((_LOWER, _PLAIN, a.shape[1], len(a), -1.0, a, 1.0, out))

    return call


@overload(matrices.divide_by_transpose, **INLINED)
def _divide_by_transpose(upper: Any, out: Any) -> Any:
    def call(upper: Any, out: Any) -> None:
        if out.size:
            _trsm((_RIGHT, _LOWER, _TRANSPOSED, _PLAIN, out.shape[1], len(out), 1.0, upper, out))

    return call
