"""Pick trials and checkpoints out of a study's results."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from msbench_problems.arrays import Array

#: A pandas DataFrame. pandas loads only when a study is evaluated.
Frame = Any


def where(frame: Frame, conditions: Mapping[str, Any]) -> Frame:
    """The rows with these values; none, if the sweep lacks one of the columns."""
    keep = np.ones(len(frame), dtype=bool)
    for name, value in conditions.items():
        keep &= (frame[name] == value).to_numpy() if name in frame else False
    return frame[keep]


def values(trials: Frame, name: str, failed: float = np.inf) -> Array:
    """A column, in which a trial that has no value counts as `failed` and is never dropped."""
    if name not in trials:
        return np.full(len(trials), failed)
    return trials[name].astype(float).fillna(failed).to_numpy()


def at_step(traces: Frame, step: int) -> Frame:
    """Each trial's checkpoint at a step, or its last if it ended before that."""
    return traces[traces.steps <= step].groupby("trial").tail(1)


def paired(first: Frame, second: Frame, name: str) -> tuple[Array, Array]:
    """A column of two sets of trials, on the seeds that both have."""
    seeds = sorted(set(first.seed) & set(second.seed))
    a, b = (frame.drop_duplicates("seed").set_index("seed").loc[seeds] for frame in (first, second))
    return values(a, name), values(b, name)
