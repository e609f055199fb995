"""Building blocks for compiled plugins: cached kernels, and objects that kernels can take."""

from msbench.jit.kernel import kernel, prefetch
from msbench.jit.struct import Struct

__all__ = ["Struct", "kernel", "prefetch"]
