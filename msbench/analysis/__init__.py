"""From stored trials to conclusions.

`tables` puts trials that are alike into one table, and `summaries` ranks solvers across tables.
Both ask a `Ranking` what succeeded, and `names` what to call things.
"""
