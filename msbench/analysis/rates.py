"""The log-log slope of a metric against a swept parameter."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from msbench.analysis.claims import Claim, Estimate
from msbench.analysis.labels import labeller
from msbench.config.settings import Rate
from msbench.errors import InputError, unknown
from msbench.store.results import Results, Row

if TYPE_CHECKING:
    from pandas import DataFrame

_CONFIGURATION = ("problem", "data", "solver", "stop")


def rates(results: Results, metric: str, against: str, log_correction: bool = False) -> "DataFrame":
    """For each configuration, the slope of log(mean metric) against log(parameter).

    With `log_correction` the parameter T is replaced by T / log T. `low` and `high` are a 95%
    bootstrap interval over seeds. If any trial failed, `missing` counts those and there is no
    slope, since the trials that remain would flatter the solver.
    """
    import pandas as pd

    return pd.DataFrame(_estimates(results.rows(), metric, against, log_correction))


def rate_records(results: Results, wanted: list[Rate]) -> list[dict[str, Any]]:
    """The slopes as claims that have no bounds, which is how they are stored."""
    rows, records = results.rows(), []
    for rate in wanted:
        x = f"{rate.against} / log" if rate.log_correction else rate.against
        for found in _estimates(rows, **asdict(rate)):
            missing = f" ({found['missing']} trials have no value)" if found["missing"] else ""
            text = f"{rate.metric} against {x}: {found['label']}{missing}"
            records.append(
                Claim(text, Estimate(found["slope"], found["low"], found["high"])).record()
            )
    return records


def _estimates(rows: list[Row], metric: str, against: str, log_correction: bool) -> Iterator[Row]:
    columns = {name for row in rows for name in row}
    for name in {metric, against} - columns:
        raise unknown("column", name, columns)
    rows = [row for row in rows if row.get(against) is not None and row["status"] != "unsupported"]
    if not all(
        isinstance(row[against], (int, float)) and row[against] > log_correction for row in rows
    ):
        raise InputError(f"a slope against {against} needs numbers above {int(log_correction)}.")
    others = [{key: value for key, value in row.items() if key != against} for row in rows]
    labellers = [labeller(others, kind) for kind in _CONFIGURATION]
    several_cpus = metric.endswith("time") and len({row["cpu"] for row in rows}) > 1
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        parts = [*(label(row) for label in labellers), row["cpu"] if several_cpus else ""]
        groups[", ".join(filter(None, parts))].append(row)

    for label, members in sorted(groups.items()):
        x = np.unique([row[against] for row in members])
        table = {(row["seed"], row[against]): _value(row, metric) for row in members}
        seeds = sorted({row["seed"] for row in members})
        samples = np.array([[table.get((seed, at), np.nan) for at in x] for seed in seeds])
        slope = Estimate.slope(x / np.log(x) if log_correction else x, samples)
        shared = {
            k: v for k, v in members[0].items() if k.startswith(_CONFIGURATION) and k != against
        }
        found = dict(zip(("slope", "low", "high"), slope, strict=True))
        yield {"label": label} | found | {"missing": int(np.isnan(samples).sum())} | shared


def _value(row: Row, metric: str) -> float:
    is_cost = metric in ("time", "cpu_time", "steps") and row["rank"] == "time"
    ended = row["status"] in (("solved",) if is_cost else ("solved", "finished"))
    return row[metric] if ended and row.get(metric) is not None else np.nan
