"""Methods that update one coordinate, or one block of them, at a time."""
