"""Time to the target, steps and peak memory, for one solver of each family of problems."""

from pathlib import Path

from msbench.asv import benchmarks

globals().update(benchmarks(Path(__file__).with_name("solvers.yaml")))
