"""Measure the false alarms and the misses of `msbench compare`. Run it on a quiet machine."""

import tempfile
from itertools import pairwise

import msbench
from msbench.analysis.regressions import REGRESSIONS, compare

SWEEP = ("problem=lasso", "data.n=500", "data.p=1000", "problem.lam_ratio=0.1,0.02")
SOLVERS = ("solver=working_set,cd,fista", "seed=range(10)", "cluster.workers=1")


def alarms(old, new):
    return {c.label for c in compare(old, new, 0.1, 0.05).changes if c.kind in REGRESSIONS}


def slowed(rows, label):
    return [row | {"time": row["time"] * (1.2 if row["label"] == label else 1)} for row in rows]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        runs = [msbench.run(*SWEEP, *SOLVERS, out=f"{out}/{k}").rows() for k in range(11)]
    pairs = [pair for a, b in pairwise(runs) for pair in ((a, b), (b, a))]
    print(f"false alarms: {sum(bool(alarms(*pair)) for pair in pairs)} of {len(pairs)} reruns")
    labels = {row["label"] for row in runs[0]}
    caught = [label in alarms(old, slowed(new, label)) for old, new in pairs for label in labels]
    print(f"one configuration's times × 1.2: caught {sum(caught)} of {len(caught)}")
