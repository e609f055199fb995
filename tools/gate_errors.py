"""Measure the false alarms and the misses of `msbench compare`. Run it on a quiet machine."""

import tempfile
from itertools import pairwise

import msbench
from msbench.analysis.lookup import Rankings
from msbench.analysis.regressions import compare
from msbench.store.packing import pack_final

SWEEP = ("problem=lasso", "data.n=500", "data.p=1000", "problem.lam_ratio=0.1,0.02")
SOLVERS = ("solver=working_set,cd,fista", "seed=range(10)", "cluster.workers=1")


def alarms(old, new):
    return {c.label for c in compare(old, new, Rankings(), 0.1, 0.05).changes if c.is_regression}


def label_of(trial):
    return trial.configuration.label.overrides


def slowed(trials, label):
    return [
        trial._replace(packed=pack_final(trial.final._replace(time=1.2 * trial.final.time))[1])
        if label_of(trial) == label
        else trial
        for trial in trials
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        runs = [msbench.run(*SWEEP, *SOLVERS, out=f"{out}/{k}").records for k in range(11)]
    pairs = [pair for a, b in pairwise(runs) for pair in ((a, b), (b, a))]
    print(f"false alarms: {sum(bool(alarms(*pair)) for pair in pairs)} of {len(pairs)} reruns")
    labels = set(map(label_of, runs[0]))
    caught = [label in alarms(old, slowed(new, label)) for old, new in pairs for label in labels]
    print(f"one configuration's times × 1.2: caught {sum(caught)} of {len(caught)}")
