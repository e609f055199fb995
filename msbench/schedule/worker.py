"""What runs on a Dask worker: a supervisor, and the task that feeds it trials."""

import pickle
import threading
from collections import deque
from dataclasses import dataclass
from time import monotonic
from typing import Any

from distributed import WorkerPlugin, get_worker

from msbench.errors import InputError
from msbench.schedule.process import Context
from msbench.schedule.provenance import describe_machine
from msbench.schedule.supervisor import Supervisor
from msbench.trial.outcome import Outcome

#: A turn holds finished outcomes, and trials that another worker could start, no longer than this.
TURN_SECONDS = 0.4


class Supervision(WorkerPlugin):
    """Gives each worker one supervisor for the length of a sweep."""

    name = "msbench-supervision"

    def __init__(self, context: Context) -> None:
        self.context = context

    def setup(self, worker: Any) -> None:
        self.supervisor = Supervisor(self.context)
        self.in_use = threading.Lock()

    def teardown(self, worker: Any) -> None:
        self.supervisor.close()
        with self.in_use:
            self.supervisor.close()  # A turn may have replaced the child meanwhile.
            self.supervisor.release()


@dataclass
class Turn:
    """What a worker did with the trials that it was offered, in their order."""

    outcomes: list[Outcome | InputError]
    #: Whether the trial after those is still running. The worker's next turn reports it.
    busy: bool
    machine: dict[str, Any]


def take_turn(offered: bytes) -> Turn:
    """Run a pickled list of trials until they are done or the turn is over."""
    supervision = get_worker().plugins[Supervision.name]
    supervisor, waiting = supervision.supervisor, deque(pickle.loads(offered))
    outcomes: list[Outcome | InputError] = []
    end = monotonic() + TURN_SECONDS
    with supervision.in_use:
        while not supervisor.closed and (waiting or supervisor.running):
            if not supervisor.running:
                supervisor.start(waiting.popleft())
            if monotonic() > end and (outcomes or waiting):
                break
            if (outcome := supervisor.poll()) is not None:
                outcomes.append(outcome)
                if isinstance(outcome, InputError):
                    break
        return Turn(outcomes, supervisor.running is not None, describe_machine())
