"""The results folder: one SQLite file, and the ways to read it."""
