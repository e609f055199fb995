"""Methods that see one sample, or a few, at a time. A step is one pass over the data."""
