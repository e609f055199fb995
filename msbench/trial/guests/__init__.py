"""Run a solver in another process: another Python, or a program in another language."""
