"""Building blocks for compiled plugins: cached kernels, and objects that kernels can take."""

from msbench.jit.hints import prefetch
from msbench.jit.kernels import kernel
from msbench.jit.structs import Struct

__all__ = ["Struct", "kernel", "prefetch"]
