"""Pick trials and checkpoints out of a study's results, without losing those that failed.

A trial that failed measures NaN, and a NaN fails any claim that rests on it. So nothing here drops
a trial or skips a NaN, as pandas does by default.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from msbench import Results
from msbench_problems.arrays import Array

#: A pandas DataFrame. pandas loads only when a study is evaluated.
Frame = Any
#: The statuses of a run that came to its end in time, with a finite answer.
_COMPLETE = ("solved", "finished")


def where(frame: Frame, conditions: Mapping[str, Any]) -> Frame:
    """The rows with these values; none, if the sweep lacks one of the columns."""
    keep = np.ones(len(frame), dtype=bool)
    for name, value in conditions.items():
        keep &= (frame[name] == value).to_numpy() if name in frame else False
    return frame[keep]


def column(frame: Frame, name: str) -> Array:
    """A column as it was stored, however its trials ended. It is NaN if the sweep lacks it."""
    if name not in frame:
        return np.full(len(frame), np.nan)
    return frame[name].to_numpy(dtype=float, na_value=np.nan)


def values(frame: Frame, name: str) -> Array:
    """A measured column, which is NaN for each trial that did not run to its end."""
    return np.where(frame.status.isin(_COMPLETE), column(frame, name), np.nan)


def if_solved(frame: Frame, name: str) -> Array:
    """A cost of reaching the target, which is NaN for each trial that did not reach it."""
    return np.where(frame.status == "solved", column(frame, name), np.nan)


def checkpoints(results: Results) -> Frame:
    """The traces, with a row for each trial that failed before its first checkpoint."""
    import pandas as pd

    trials, traces = results.trials, results.traces
    without_trace = trials[~trials.trial.isin(traces.trial)]
    if without_trace.empty:
        return traces
    return pd.concat([traces, without_trace.reindex(columns=traces.columns)], ignore_index=True)


def at_step(traces: Frame, step: int) -> Frame:
    """Each trial's checkpoint at a step, or its last if it ended before that.

    A trial whose `stop.steps` is below the step was not run that far, and has no row. One whose
    first checkpoint is after the step has a row whose status is `missing`.
    """
    traces = traces[~(column(traces, "stop.steps") < step)]
    is_late = traces.steps > step
    is_first = ~traces.trial.duplicated()
    rows = traces.assign(status=traces.status.mask(is_late, "missing"))[is_first | ~is_late]
    return rows.drop_duplicates("trial", keep="last")


def combined(keys: Frame, numbers: Array, combine: Callable[[Array], Any]) -> Frame:
    """Combine the numbers that share a key, such as a trial or a seed, into a Series by key."""
    import pandas as pd

    positions = keys.groupby(keys).indices
    return pd.Series({key: combine(numbers[rows]) for key, rows in positions.items()}, dtype=float)


def by_seed(frame: Frame, name: str, combine: Callable[[Array], Any] = np.mean) -> Frame:
    """A measured column as a Series by seed. `combine` takes the trials that share a seed."""
    return combined(frame.seed, values(frame, name), combine)


def paired(first: Frame, second: Frame) -> tuple[Array, Array]:
    """The values of two Series by seed, on the seeds that both were run with."""
    seeds = first.index.intersection(second.index)
    return first.loc[seeds].to_numpy(), second.loc[seeds].to_numpy()


def differences(first: Frame, second: Frame, name: str) -> Array:
    """For each seed, a measured column of some trials less that of others."""
    return np.subtract(*paired(by_seed(first, name), by_seed(second, name)))
