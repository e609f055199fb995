"""The one trial function, which inline runs, Dask workers, `check` and asv all call.

Start at `runner`. It builds the instance, finds its lower bound, warms the solver up, and hands
it to one of the `strategies`, which times it and returns a `Measurement`.
"""
