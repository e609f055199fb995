"""The built-in solvers, one algorithm to a file."""
