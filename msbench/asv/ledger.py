"""Remember which request each of asv's names stands for, from one filing to the next."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from msbench.analysis import sides
from msbench.analysis.sides import Series
from msbench.asv.names import short_name, unique_name
from msbench.store.files import replacing

#: asv reads every .json file in its results folder, so this one has another suffix.
_FILE_NAME = "msbench.names"


class _Entry(NamedTuple):
    name: str
    #: The first seed that was filed last, and the range of its instance's optimum.
    seed: int
    optimum: tuple[float, float]


class Ledger:
    """Gives each series its name. One file by two paths keeps one; an edited file gets another."""

    def __init__(self, folder: Path, benchmarks: dict[str, Any]) -> None:
        """`benchmarks` is asv's own list, which has the labels of the names filed before."""
        self._path = folder / _FILE_NAME
        stored = json.loads(self._path.read_text()) if self._path.exists() else {}
        self._entries = {request: _Entry(*entry) for request, entry in stored.items()}
        self._taken = {entry.name for entry in self._entries.values()}
        self._benchmarks = benchmarks

    def name_of(self, series: Series) -> str:
        """Give a series its name, and remember it with what the series proves of its optimum."""
        label, seed = series.label, min(series.trials)
        if entry := self._entries.get(label.by_content):
            name = entry.name
        else:
            name = short_name(label)
            owner = self._benchmarks.get(f"sweep.{name}.time", {}).get("code", label.plain)
            if name in self._taken or owner != label.plain:
                name = unique_name(label)
        if series.knows_its_data:
            optimum = sides.certified_range(series.trials[seed])
            self._entries[label.by_content] = _Entry(name, seed, optimum)
        self._taken.add(name)
        return name

    def has_problem_changed(self, series: Series) -> bool:
        """Whether the certified bounds rule out that this is the problem that was filed last."""
        entry = self._entries.get(series.label.by_content, _Entry("", -1, (-math.inf, math.inf)))
        trial = series.trials.get(entry.seed)
        return trial is not None and sides.are_disjoint(entry.optimum, sides.certified_range(trial))

    def save(self) -> None:
        with replacing(self._path) as partial:
            partial.write_text(json.dumps(self._entries, indent=1))
