"""Greedy methods, which add features one by one and refit."""
