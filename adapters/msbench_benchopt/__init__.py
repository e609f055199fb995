"""The adapter that runs the solver files of benchopt as they are."""
