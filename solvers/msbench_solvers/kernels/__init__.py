"""numba kernels and primitives that solvers share. Plugins can use what is named here."""

from msbench_solvers.kernels.lines import Lines, columns, rows
from msbench_solvers.kernels.products import combine, dots, move, squared_norms

__all__ = ["Lines", "columns", "combine", "dots", "move", "rows", "squared_norms"]
