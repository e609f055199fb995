"""The solver that chooses among the others."""
