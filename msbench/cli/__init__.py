"""The `msbench` command."""
