"""A trial as it is stored, which is what analysis, the report and asv read."""

import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msbench.model.columns import SCORE_COLUMNS
from msbench.model.configuration import Configuration
from msbench.model.identities import Machine, Sweep
from msbench.model.measurement import BoundSource, Checkpoint
from msbench.model.status import Status

_NUMBER = struct.Struct("<d")


@dataclass(frozen=True, eq=False)
class Provenance:
    """Where and with what a trial was run."""

    machine: Machine
    #: The commit of the sweep that ran it, which may be older than the one that reused it.
    commit: str | None
    #: The version of Python and of each library, by name.
    versions: Mapping[str, str]
    #: The paths of the sweep's plugin files, which `msbench debug` loads again.
    plugins: tuple[str, ...]
    #: The id of each reference solver that was tried for the lower bound.
    references: tuple[str, ...]


class TrialRecord(NamedTuple):
    """One row of results. Its trace, traceback and output are read apart, since they are large."""

    #: The row's number in its results folder.
    number: int
    #: The latest sweep that asked for it, and the configuration as that sweep wrote it.
    sweep: Sweep
    configuration: Configuration
    seed: int
    #: The id of its instance.
    instance: str
    status: Status
    message: str
    #: The last checkpoint, which `final` unpacks: the names of its scores and then of its metrics,
    #: and a little-endian float64 for each. As Python's floats they would triple a record's size.
    columns: tuple[str, ...]
    packed: bytes
    bound: BoundSource | None
    peak_memory: int | None
    counts_steps: bool
    #: The method that was the best, or "" if the harness had none to choose.
    method: str
    disturbed: bool
    provenance: Provenance
    finished_at: str
    #: Whether a later sweep has put another trial in its place.
    superseded: bool

    @property
    def final(self) -> Checkpoint:
        """The last score, with the times to the end of the run."""
        numbers = struct.unpack(f"<{len(self.columns)}d", self.packed)
        steps, time, cpu_time, objective, lower_bound, error, *rest = numbers
        metrics = dict(zip(self.columns[len(SCORE_COLUMNS) :], rest, strict=True))
        return Checkpoint(int(steps), time, cpu_time, objective, lower_bound, error, metrics)

    @property
    def solver(self) -> str:
        return self.configuration.variant.solver.name

    @property
    def problem(self) -> str:
        return self.configuration.workload.problem.name

    @property
    def machine(self) -> Machine:
        return self.provenance.machine

    @property
    def is_seeded(self) -> bool:
        """Whether its seed picked its instance. If not, the seeds are repeats of one instance."""
        return self.instance != self.configuration.workload.id

    @property
    def recency(self) -> tuple[int, int]:
        """A key that sorts the record that was asked for last at the end."""
        return self.sweep.number, self.number

    def value(self, column: str) -> float:
        """The number in a column, such as `time` or a metric, or NaN if there is none."""
        if column in self.columns:
            return _NUMBER.unpack_from(self.packed, _NUMBER.size * self.columns.index(column))[0]
        if column == "peak_memory" and self.peak_memory is not None:
            return self.peak_memory
        return math.nan


class Texts(NamedTuple):
    """What a trial's solver raised and printed."""

    traceback: str
    output: str
