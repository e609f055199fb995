"""Feed trials to the workers of a Dask client, one turn at a time."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from msbench.plan.trials import Trial
from msbench.schedule.finished import Finished
from msbench.schedule.lanes import Lanes
from msbench.schedule.process import Context
from msbench.schedule.worker import Supervision, Turn, take_turn

_MAX_BATCH = 1000


@dataclass
class _Worker:
    address: str
    #: The trials that it holds, in order: perhaps one that is running, then those on offer.
    holding: list[Trial] = field(default_factory=list)
    #: How many to offer. A task costs Dask about 2 ms, so short trials go in batches.
    batch: int = 1
    future: Any = None


def dispatch(client: Any, trials: list[Trial], context: Context) -> Iterator[list[Finished]]:
    """Yield the trials as they finish."""
    client.register_plugin(Supervision(context))
    lanes = Lanes(trials)
    workers = [_Worker(address) for address in client.nthreads()]
    returned: SimpleQueue[_Worker] = SimpleQueue()

    def offer(worker: _Worker) -> None:
        # A trial that outlasts a turn is long: others must stay free to go elsewhere.
        offered = lanes.take(worker.address, worker.batch) if worker.batch else []
        worker.holding += offered
        if worker.holding:
            # Pickled here, or Dask would search every trial for tasks and futures.
            worker.future = client.submit(
                take_turn, pickle.dumps(offered), workers=[worker.address], pure=False
            )
            worker.future.add_done_callback(lambda _: returned.put(worker))

    try:
        finished: list[Finished] = []
        while True:
            for worker in workers:
                if worker.future is None:
                    offer(worker)
            yield finished
            if all(worker.future is None for worker in workers):
                return
            worker = returned.get()
            finished = _settle(worker, worker.future.result(), lanes)
    finally:
        client.unregister_worker_plugin(Supervision.name)


def _settle(worker: _Worker, turn: Turn, lanes: Lanes) -> list[Finished]:
    done = len(turn.outcomes)
    pairs = zip(worker.holding[:done], turn.outcomes, strict=True)
    finished = [Finished(trial, outcome, turn.machine) for trial, outcome in pairs]
    lanes.give_back(worker.address, worker.holding[done + turn.busy :])
    worker.holding = worker.holding[done : done + turn.busy]
    worker.batch = min(4 * done, _MAX_BATCH) if done or turn.busy else 1
    worker.future = None
    return finished
