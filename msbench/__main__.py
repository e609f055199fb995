"""`python -m msbench`."""

from msbench.cli.app import main

main()
