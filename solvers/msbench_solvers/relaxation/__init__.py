"""Methods that solve a nonconvex problem as a sequence of convex ones."""
