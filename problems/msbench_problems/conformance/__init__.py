"""The checks of `msbench check`."""
