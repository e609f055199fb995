"""Methods that use the full gradient of the whole objective."""
