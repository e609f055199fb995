"""Track solvers across commits with airspeed velocity."""

from msbench.asv.suite import benchmarks

__all__ = ["benchmarks"]
