"""Methods that move a primal and a dual point together."""
