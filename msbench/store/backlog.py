"""Finished trials that wait in a file of their own, while another program locks the results."""

import os
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msbench.errors import InputError
from msbench.model.configuration import Budget
from msbench.model.identities import Machine
from msbench.model.measurement import Measurement
from msbench.model.trial import Trial
from msbench.schedule.updates import Finished
from msbench.store.files import replacing
from msbench.store.parts import from_json, to_json

FILE_NAME = "backlog.jsonl"


@dataclass(frozen=True)
class _Request:
    """What a later sweep must ask for, to be given a trial of the backlog."""

    key: tuple[str, str, str]
    seed: int
    budget: Budget
    keeps_answer: bool

    @classmethod
    def of(cls, trial: Trial) -> "_Request":
        return cls(trial.configuration.key, trial.seed, trial.budget, trial.calls.keeps_answer)


@dataclass(frozen=True)
class _Line:
    request: _Request
    measurement: Measurement
    machine: Machine
    #: The measurement's answer in base 64, or nothing.
    answer: str

    @classmethod
    def of(cls, finished: Finished) -> "_Line":
        trial, measurement, machine = finished
        answer = b64encode(measurement.answer or b"").decode()
        return cls(_Request.of(trial), measurement.with_answer(None), machine, answer)

    def as_finished(self, trial: Trial) -> Finished:
        measurement = self.measurement.with_answer(b64decode(self.answer) or None)
        return Finished(trial, measurement, self.machine)


class Backlog:
    """The backlog of a results folder. Only the holder of the folder's lock may open it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        #: This sweep's trials that are in the backlog.
        self.waiting: list[Finished] = []
        text = self._path.read_text() if self._path.exists() else ""
        # The text after the last line's end is empty, or was cut short by a kill.
        lines = [from_json(_Line, line) for line in text.split("\n")[:-1]]
        self._of_other_sweeps = {line.request: line for line in lines}
        self._rewrite()

    def claim(self, trials: list[Trial]) -> list[Finished]:
        """Take what an earlier sweep has left for these trials. A failure is tried again."""
        claimed = []
        for trial in trials if self._of_other_sweeps else ():
            line = self._of_other_sweeps.pop(_Request.of(trial), None)
            if line and not line.measurement.status.is_failure:
                claimed.append(line.as_finished(trial))
        return claimed

    def add(self, finished: list[Finished]) -> None:
        self.waiting += finished
        try:
            with self._path.open("a") as file:
                file.write(_text(map(_Line.of, finished)))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"cannot write {self._path}: {error.strerror}.") from None

    def clear(self) -> None:
        """Forget the trials that were waiting or claimed, which are now in the results."""
        self.waiting = []
        self._rewrite()

    def _rewrite(self) -> None:
        if self._of_other_sweeps:
            with replacing(self._path) as partial:
                partial.write_text(_text(self._of_other_sweeps.values()))
        else:
            self._path.unlink(missing_ok=True)


def _text(lines: Iterable[_Line]) -> str:
    return "".join(f"{to_json(line)}\n" for line in lines)
