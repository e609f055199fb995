"""Lay records out as the flat tables that users get, in Python and from `msbench export`."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msbench.model.columns import LEADING_COLUMNS, TRAILING_COLUMNS
from msbench.model.configuration import Configuration
from msbench.model.measurement import Checkpoint, Trace
from msbench.model.record import Provenance, Texts, TrialRecord

if TYPE_CHECKING:
    from pandas import DataFrame

_SCORES = ("time", "cpu_time", "steps", "objective", "lower_bound", "error")
#: How the columns of parameters begin, in their order. The observer's name is among them.
_PARAMETER_GROUPS = ("problem.", "data.", "solver.", "observer", "stop.")


def columns_of(trial: TrialRecord) -> dict[str, Any]:
    """Give a trial's columns by name, all but its traceback and its output."""
    ranking = trial.configuration.conditions.ranking
    return {
        **_configuration_columns(trial.configuration),
        "seed": trial.seed,
        "status": str(trial.status),
        "message": trial.message,
        **_checkpoint_columns(trial.final),
        "method": trial.method or None,
        "bound": trial.bound,
        "peak_memory": trial.peak_memory,
        "rank": None if trial.superseded else ranking.name,
        "margin": None if trial.superseded else ranking.margin,
        "finished_at": trial.finished_at,
        "disturbed": trial.disturbed,
        **_provenance_columns(trial.provenance),
        "instance": trial.instance,
        "sweep": trial.sweep.id,
        "trial": trial.number,
    }


def of_trials(trials: list[TrialRecord], texts: Mapping[int, Texts]) -> "DataFrame":
    rows = [columns_of(trial) | texts[trial.number]._asdict() for trial in trials]
    present = dict.fromkeys(name for row in rows for name in row)
    parameters = [name for group in _PARAMETER_GROUPS for name in present if name.startswith(group)]
    return _frame(rows, (*LEADING_COLUMNS, *parameters, "status", "message"), TRAILING_COLUMNS)


def of_traces(trials: "DataFrame", traces: Mapping[int, Trace]) -> "DataFrame":
    """Give each checkpoint a row, which begins with its trial's configuration and status."""
    rows = [
        _checkpoint_columns(point) | {"trial": number}
        for number, trace in traces.items()
        for point in trace
    ]
    kept = (*LEADING_COLUMNS, "status", "trial")
    shared = [name for name in trials if name in kept or name.startswith(_PARAMETER_GROUPS)]
    return trials[shared].merge(_frame(rows, (), ("trial",)), on="trial")


def _frame(
    rows: list[dict[str, Any]], first: tuple[str, ...], last: tuple[str, ...]
) -> "DataFrame":
    """Order the columns: `first`, the scores, the metrics and `last`."""
    import pandas as pd

    fixed = {*first, *_SCORES, *last}
    metrics = dict.fromkeys(name for row in rows for name in row if name not in fixed)
    frame = pd.DataFrame(rows, columns=[*first, *_SCORES, *metrics, *last])
    return frame.astype(dict.fromkeys(_SCORES, float) | {"steps": int, "trial": int})


def _checkpoint_columns(point: Checkpoint) -> dict[str, float]:
    return {**{name: getattr(point, name) for name in _SCORES}, **point.metrics}


@lru_cache(maxsize=1024)
def _configuration_columns(configuration: Configuration) -> dict[str, Any]:
    return {
        **dict.fromkeys(("problem", "data", "solver")),
        **configuration.parameters,
        "label": configuration.label.overrides,
        "threads": configuration.protocol.threads,
        "variant": configuration.variant.id,
        "protocol": configuration.protocol.id,
    }


@lru_cache(maxsize=1024)
def _provenance_columns(provenance: Provenance) -> dict[str, Any]:
    return {
        "host": provenance.machine.host,
        "cpu": provenance.machine.cpu,
        "commit": provenance.commit,
        "versions": json.dumps(provenance.versions, sort_keys=True),
    }
