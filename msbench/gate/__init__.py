"""The regression gate: measure two revisions of a repository against each other."""
