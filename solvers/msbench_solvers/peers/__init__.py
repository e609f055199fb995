"""Other libraries' solvers, as black boxes."""
