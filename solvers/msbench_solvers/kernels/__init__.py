"""numba kernels and primitives that several solvers share."""
