"""What a trial tells whoever supervises it."""

import sys
from enum import IntEnum

from msbench.trial.outcome import Checkpoint, Outcome

#: Seconds for work that is not the solver's: making data, scoring, and one compilation.
HARNESS_LIMIT = 3600.0


class Phase(IntEnum):
    SETUP = 0
    REFERENCE = 1
    WARMUP = 2
    SOLVE = 3


class Watch:
    """The supervisor's side of a trial. This base class supervises nothing."""

    def __init__(self) -> None:
        self._modules = 0

    def begin(self, phase: Phase) -> None:
        """A run of a solver, or other work, starts."""
        if phase == Phase.SOLVE and self._modules != len(sys.modules):
            self.libraries_loaded()
            self._modules = len(sys.modules)

    def solver_runs(self, spent: float, limit: float) -> None:
        """The solver's clock starts from `spent` seconds, and must stop by `limit`."""

    def solver_rests(self) -> None:
        """The solver's clock stops."""

    def record(self, checkpoint: Checkpoint) -> None:
        """Keep a checkpoint where it outlives a crash."""

    def built(self, bounds: dict) -> None:
        """The trial's instance is built, and these are its lower bounds."""

    def failed(self, error: BaseException) -> None:
        """An exception ends the trial."""

    def secure(self, outcome: Outcome) -> None:
        """Keep an outcome that stands if the rest of the trial crashes or hangs."""

    def forget(self) -> None:
        """Drop the checkpoints kept so far."""

    def libraries_loaded(self) -> None:
        """New modules were imported, and a timed run is about to start."""
