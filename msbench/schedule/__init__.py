"""Where trials run: in this process, or in supervised children of Dask workers."""
