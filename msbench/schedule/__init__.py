"""Which trial goes where: to this process, or to the workers of a Dask cluster."""
