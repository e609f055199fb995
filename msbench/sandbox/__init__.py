"""The supervised processes in which solvers run, with their limits and signals.

A `Supervisor` lives in a Dask worker. It starts one *template* process, which imports the harness,
and has that fork one *child* for each solver. A child runs that solver's trials one by one.
"""
