"""From an experiment to its trials, with every name, key and value checked.

`selection` finds the plugins of a block and the values that reach each. `calls` multiplies those
values out, `parts` follows interpolations between them, `describe` gives the results their
identities, and `grid` combines them into trials.
"""
