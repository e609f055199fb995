"""The one trial function, which every way of running a solver calls."""
