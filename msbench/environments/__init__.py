"""Build, keep and move the environments that solvers ask for with `requires`."""
