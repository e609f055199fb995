"""The ratio of two solvers' scores over several workloads, with its interval."""

import math
from statistics import fmean

from msbench.analysis.claims import Estimate

#: A positive number for each trial of one solver: by the index of its table, and then by seed.
Scores = dict[int, dict[int, float]]


def paired_ratio(first: Scores, second: Scores) -> Estimate:
    """Estimate the geometric mean of first / second, in which each table has the same weight.

    Only the seeds that both have count. The interval resamples whole seeds, since workloads that
    share a seed share their data.
    """
    logs = [
        {seed: math.log(own[seed] / second[k][seed]) for seed in own.keys() & second[k].keys()}
        for k, own in first.items()
        if k in second
    ]
    logs = [table for table in logs if table]
    if not logs:
        return Estimate(math.nan)
    means = [fmean(table.values()) for table in logs]
    seeds = sorted({seed for table in logs for seed in table})
    # Each seed's share of the mean, which allows tables to have different seeds.
    shares = dict.fromkeys(seeds, fmean(means))
    for table, mean in zip(logs, means, strict=True):
        for seed, value in table.items():
            shares[seed] += (value - mean) * len(seeds) / (len(table) * len(logs))
    return Estimate.ratio(list(shares.values()))
