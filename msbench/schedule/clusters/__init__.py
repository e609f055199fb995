"""The kinds of cluster. Each but `inline` gives a Dask client for `dispatch` to feed."""
