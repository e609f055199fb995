"""Feed trials to the workers of a Dask client, as they come and go."""

import pickle
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from msbench.errors import InputError
from msbench.identity import requirements
from msbench.model.identities import Machine
from msbench.model.measurement import Measurement
from msbench.model.status import Status
from msbench.model.trial import Trial
from msbench.sandbox.context import Context
from msbench.schedule.conversations import Conversation, Greeting, Request, Slot, Worker
from msbench.schedule.updates import Finished, Update
from msbench.schedule.work_queue import WorkQueue

_CHECK_SECONDS, _SCHEDULER_TIMEOUT = 1.0, 60
#: A trial is blamed when this many workers were lost while they held it alone.
_MAX_LOSSES = 5


@dataclass(frozen=True)
class OpenCluster:
    """A Dask client, and how to use its workers."""

    client: Any
    context: Context
    #: Called about once a second. It may replace workers, and says what an idle sweep waits for.
    maintain: Callable[[], str]
    #: Whether slots are counted from the workers' cores. If not, each worker is one slot.
    rations_cores: bool = True


@dataclass(eq=False)
class _Exchange:
    """A conversation with a worker, and the reply that it waits for, if any."""

    worker: Worker
    conversation: Conversation
    future: Any = None


class Dispatcher:
    """Runs each trial to one measurement, on whichever workers there are."""

    def __init__(self, cluster: OpenCluster, queue: WorkQueue, required: dict[str, str]) -> None:
        """`required` has the versions and the sources that a worker must share with the driver."""
        self._cluster, self._queue = cluster, queue
        self._sweep, self._required = uuid.uuid4().hex, required
        self._workers: dict[str, Worker] = {}
        self._exchanges: list[_Exchange] = []
        self._replies: SimpleQueue[_Exchange] = SimpleQueue()
        self._news = Update()
        self._losses: Counter[Trial] = Counter()
        self._remote = _remote_call()

    def updates(self) -> Iterator[Update]:
        """Yield what happens, until the caller has all that it needs and closes this."""
        next_check, waiting = 0.0, ""
        try:
            while True:
                if monotonic() > next_check:
                    self._check_workers()
                    waiting, next_check = self._cluster.maintain(), monotonic() + _CHECK_SECONDS
                self._resume_waiting()
                with suppress(Empty):
                    self._receive(self._replies.get(timeout=_CHECK_SECONDS))
                    while True:
                        self._receive(self._replies.get_nowait())
                self._resume_waiting()
                yield self._take_news(waiting)
        finally:
            self._end_sessions(
                [worker.address for worker in self._workers.values() if worker.slots]
            )

    def _take_news(self, without_slots: str) -> Update:
        """Make an update. `without_slots` says what the sweep waits for while it has no worker."""
        news = self._news
        slots = [slot for worker in self._workers.values() for slot in worker.slots]
        waiting = "" if slots else without_slots
        if any(slot.is_compiling for slot in slots):
            waiting = "compiling kernels, which are then cached"
        update = replace(
            news,
            finished=news.finished[:],
            notices=news.notices[:],
            slots=len(slots),
            waiting=waiting,
        )
        news.finished.clear()
        news.notices.clear()
        return update

    def _check_workers(self) -> None:
        """Greet the workers that have joined, and forget those that have gone."""
        client = self._cluster.client
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=_SCHEDULER_TIMEOUT)
        except Exception as error:
            raise InputError(
                f"the Dask scheduler was lost ({type(error).__name__}). "
                "Finished trials are stored, and the same command resumes."
            ) from None
        for address in self._workers.keys() - threads.keys():
            self._forget(self._workers[address], lost=True)
        for address in sorted(threads.keys() - self._workers.keys()):
            worker = self._workers[address] = Worker(address, threads[address])
            self._exchanges.append(_Exchange(worker, self._admit(worker)))
        refusals = [worker.refusal for worker in self._workers.values()]
        if refusals and all(refusals):
            raise InputError(f"no worker can be used: {refusals[0]}.")

    def _admit(self, worker: Worker) -> Conversation:
        """Check a new worker, and open a session on it with a slot for each trial it can run."""
        reply = yield Request("greet", (list(self._required),))
        if difference := requirements.differences(self._required, reply["installed"]):
            self._refuse(worker, difference)
            return
        greeting = worker.greeting = Greeting(
            Machine(reply["cpu"], reply["host"]), reply["cores"], reply["place"]
        )
        threads = self._cluster.context.threads
        if self._cluster.rations_cores and threads > min(worker.threads, greeting.cores):
            self._refuse(worker, f"it has fewer cores or threads than threads={threads}")
            return
        while not (count := self._free_slots(worker, greeting)):
            yield None
        worker.slots = [Slot(worker, number) for number in range(count)]
        yield Request("open", (self._cluster.context, count))
        self._exchanges += [
            _Exchange(worker, slot.feed(self._queue, self._news)) for slot in worker.slots
        ]

    def _free_slots(self, worker: Worker, greeting: Greeting) -> int:
        """Count the trials that fit the cores which the worker's neighbours have not taken."""
        if not self._cluster.rations_cores:
            return 1
        threads = self._cluster.context.threads
        taken = threads * sum(
            len(other.slots)
            for other in self._workers.values()
            if other.greeting and other.greeting.place == greeting.place
        )
        return max(0, min(worker.threads, greeting.cores - taken)) // threads

    def _resume_waiting(self) -> None:
        for exchange in [exchange for exchange in self._exchanges if exchange.future is None]:
            self._advance(exchange, None)

    def _advance(self, exchange: _Exchange, reply: Any) -> None:
        exchange.future = None
        try:
            request = exchange.conversation.send(reply)
        except StopIteration:
            self._exchanges = [other for other in self._exchanges if other is not exchange]
            return
        if request:
            # Pickled here, so that neither the scheduler nor Dask's graph code looks inside.
            arguments = "serve", self._sweep, request.name, pickle.dumps(request.arguments)
            placement = {"key": f"msbench-{uuid.uuid4().hex}", "workers": [exchange.worker.address]}
            with suppress(Exception):  # The next check finds that the scheduler is gone.
                exchange.future = self._cluster.client.submit(self._remote, *arguments, **placement)
                exchange.future.add_done_callback(lambda _: self._replies.put(exchange))
            if exchange.future is None:
                self._forget(exchange.worker, lost=False)

    def _receive(self, exchange: _Exchange) -> None:
        if exchange not in self._exchanges:
            return
        try:
            reply = pickle.loads(exchange.future.result(timeout=10))
        except (TimeoutError, CancelledError):
            reply = None
        except Exception as error:
            if exchange.future.status == "error" and type(error).__name__ != "KilledWorker":
                self._refuse(exchange.worker, f"{type(error).__name__}: {error}")
                return
            reply = None
        if reply is None:  # Its session has ended. If it is still there, it is greeted again.
            self._forget(exchange.worker, lost=False)
        else:
            self._advance(exchange, reply)

    def _refuse(self, worker: Worker, reason: str) -> None:
        self._release(worker)
        worker.refusal = f"worker {worker.address} was refused, because {reason}"
        self._news.notices.append(worker.refusal)

    def _forget(self, worker: Worker, lost: bool) -> None:
        for slot in worker.slots:
            if lost and worker.greeting and len(slot.holding) == 1:
                self._blame(slot, worker.greeting.machine)
        self._release(worker)
        self._workers.pop(worker.address, None)
        # A session that lives on may still run a trial that has just been given back.
        if not lost:
            self._end_sessions([worker.address])

    def _blame(self, slot: Slot, machine: Machine) -> None:
        """Count a lost worker against the one trial that its slot held."""
        self._losses[slot.holding[0]] += 1
        if self._losses[slot.holding[0]] == _MAX_LOSSES:
            crashed = Measurement(Status.CRASHED, f"its worker was lost {_MAX_LOSSES} times")
            self._news.finished.append(Finished(slot.holding.pop(), crashed, machine))

    def _release(self, worker: Worker) -> None:
        for slot in worker.slots:
            self._queue.drop(slot, slot.holding)
        worker.slots = []
        for exchange in self._exchanges:
            if exchange.worker is worker and exchange.future is not None:
                exchange.future.release()
        self._exchanges = [
            exchange for exchange in self._exchanges if exchange.worker is not worker
        ]

    def _end_sessions(self, addresses: list[str]) -> None:
        client, remote, sweep = self._cluster.client, self._remote, self._sweep
        with suppress(Exception):  # Failing this, a session ends when it hears nothing more.
            if addresses:
                options = {"workers": addresses, "on_error": "ignore", "callback_timeout": 3}
                client.sync(
                    client._run, lambda dask_worker: remote("end", sweep, dask_worker), **options
                )


def _remote_call() -> Callable[..., Any]:
    """Make a function that is pickled by value, so that the scheduler need not have msbench."""

    def call(name: str, *arguments: Any) -> Any:
        from importlib import import_module

        return getattr(import_module("msbench.schedule.worker"), name)(*arguments)

    return call
