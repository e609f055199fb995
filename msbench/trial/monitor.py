"""What a running trial tells whoever supervises it."""

import sys
from enum import IntEnum
from typing import NamedTuple

from msbench.model.configuration import Budget
from msbench.model.measurement import Checkpoint, Measurement, Restart
from msbench.trial.interference import Interference
from msbench.trial.scoring import Bound
from msbench.trial.subprocesses import Subprocesses

#: The seconds that one compilation may take.
COMPILATION_LIMIT = 3600.0


def harness_limit(budget: Budget) -> float:
    """Give the seconds for one piece of work that is not the solver's, such as making the data."""
    return max(60.0, 10 * (budget.time + budget.warmup))


class Phase(IntEnum):
    """The parts of a trial, in their order."""

    SETUP = 0
    #: The data and the problem are made.
    INSTANCE = 1
    REFERENCE = 2
    #: The warm-up, on a decoy or else on the instance itself.
    DECOY = 3
    WARM_UP = 4
    SOLVE = 5


class BoundRequest(NamedTuple):
    """All that the lower bound of a workload's instance depends on, besides its declared seed."""

    tol: float
    seconds: float
    references: tuple[str, ...]
    #: The seed, if the instance was drawn from the global generators.
    seed: int | None


#: The lower bounds that have been found for one instance.
Bounds = dict[BoundRequest, Bound]


class Journal:
    """Keeps what a trial has found so far. This base class keeps nothing."""

    def keep_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Keep a checkpoint where it outlives a crash."""

    def keep_measurement(self, measurement: Measurement) -> None:
        """Keep a measurement that stands if the rest of the trial crashes or hangs."""

    def keep_restart(self, restart: Restart) -> None:
        """Keep a black box's run, begun or over, so that its search can outlive this process."""

    def forget_kept(self) -> None:
        """Drop all that was kept so far."""


class Monitor(Journal):
    """Receives a trial's events. This base class, for unsupervised trials, ignores them."""

    def __init__(self) -> None:
        self._modules_seen = 0
        self.interference, self.subprocesses = Interference(), Subprocesses.from_now_on()
        #: Whether all work in this process, apart from the scorer's one thread, is the solver's.
        self.has_only_the_solvers_threads = False

    def begin(self, phase: Phase) -> None:
        """Note that a run of a solver, or other work, starts."""
        if phase == Phase.SOLVE and self._modules_seen != len(sys.modules):
            self.libraries_loaded()
            self._modules_seen = len(sys.modules)

    def reference_starts(self, index: int) -> None:
        """Note that the problem's reference solver with this index is about to run."""
        self.begin(Phase.REFERENCE)

    def clock_starts(self, spent: float, limit: float) -> None:
        """Note that the solver's clock starts from `spent` seconds, and must stop by `limit`."""

    def clock_stops(self) -> None:
        """Note that the solver's clock stops."""

    def compilation_starts(self) -> None:
        """Note that a function is compiled, while the solver's clock stands."""

    def instance_built(self, bounds: Bounds) -> None:
        """Note that the trial's instance exists, and has these lower bounds."""

    def guest_died(self, exit_status: int) -> None:
        """Note that the solver's own process has ended in the middle of a run."""

    def failed(self, error: BaseException) -> None:
        """Note that an exception ends the trial."""

    def libraries_loaded(self) -> None:
        """Note that new modules were imported, and that a timed run is about to start."""
