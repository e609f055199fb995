"""Building blocks for compiled plugins: cached kernels, and objects that kernels can take."""

from msbench.jit import matrices
from msbench.jit.elementary import count_ones, exp, softplus
from msbench.jit.hints import prefetch
from msbench.jit.kernels import kernel
from msbench.jit.structs import Struct

__all__ = ["Struct", "count_ones", "exp", "kernel", "matrices", "prefetch", "softplus"]
