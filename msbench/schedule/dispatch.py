"""Feed trials to the workers of a Dask client, as they come and go."""

import pickle
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from msbench.errors import InputError
from msbench.plan.trials import Trial
from msbench.schedule import environment
from msbench.schedule.lanes import Lanes
from msbench.schedule.link import Conversation, Link, Slot
from msbench.schedule.process import Context
from msbench.schedule.updates import Finished, Update
from msbench.trial.outcome import Outcome

_CENSUS_SECONDS, _SCHEDULER_TIMEOUT = 1.0, 60
#: A trial is blamed when this many workers were lost while they held it alone.
_MAX_LOSSES = 5


@dataclass(frozen=True)
class Pool:
    """A Dask client, and how to use its workers."""

    client: Any
    context: Context
    #: Called about once a second. It may replace workers, and says what an idle sweep waits for.
    tend: Callable[[], str]
    #: Whether slots are counted from the workers' cores. If not, each worker is one slot.
    rations_cores: bool = True


@dataclass(eq=False)
class _Talk:
    link: Link
    conversation: Conversation
    future: Any = None


class Dispatcher:
    """Runs each trial to one outcome, on whichever workers there are."""

    def __init__(self, pool: Pool, trials: list[Trial], requirements: list[str]) -> None:
        self._pool, self._lanes, self._left = pool, Lanes(trials), len(trials)
        self._sweep, self._ours = uuid.uuid4().hex, environment.describe(requirements)
        self._links: dict[str, Link] = {}
        self._talks: list[_Talk] = []
        self._replies: SimpleQueue[_Talk] = SimpleQueue()
        self._finished: list[Finished] = []
        self._notices: list[str] = []
        self._losses: Counter[str] = Counter()
        self._remote = _remote_call()

    def updates(self) -> Iterator[Update]:
        next_census, waiting = 0.0, ""
        try:
            while self._left:
                if monotonic() > next_census:
                    self._take_census()
                    waiting, next_census = self._pool.tend(), monotonic() + _CENSUS_SECONDS
                self._wake()
                with suppress(Empty):
                    self._hear(self._replies.get(timeout=_CENSUS_SECONDS))
                    while True:
                        self._hear(self._replies.get_nowait())
                self._wake()
                slots = sum(len(link.slots) for link in self._links.values())
                compiling = any(slot.compiling for x in self._links.values() for slot in x.slots)
                note = "compiling kernels, which are then cached" * compiling
                update = Update(
                    self._finished[:], slots, note if slots else waiting, self._notices[:]
                )
                self._left -= len(self._finished)
                self._finished.clear()
                self._notices.clear()
                yield update
        finally:
            self._end_sessions()

    def _take_census(self) -> None:
        client = self._pool.client
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=_SCHEDULER_TIMEOUT)
        except Exception as error:
            raise InputError(
                f"the Dask scheduler was lost ({type(error).__name__}). "
                "Finished trials are stored, and the same command resumes."
            ) from None
        for address in self._links.keys() - threads.keys():
            self._forget(self._links[address], lost=True)
        for address in sorted(threads.keys() - self._links.keys()):
            link = self._links[address] = Link(address, threads[address])
            self._talks.append(_Talk(link, self._admit(link)))
        refusals = [link.refusal for link in self._links.values()]
        if refusals and all(refusals):
            raise InputError(f"no worker can be used: {refusals[0]}.")

    def _admit(self, link: Link) -> Conversation:
        greeting = link.greeting = yield "greet", (list(self._ours),)
        if difference := environment.differences(self._ours, greeting["environment"]):
            self._refuse(link, difference)
            return
        if (threads := self._pool.context.threads) > self._cores(link, greeting, shared=False):
            self._refuse(link, f"it has fewer cores or threads than threads={threads}")
            return
        while not (count := self._cores(link, greeting, shared=True) // threads):
            yield None
        link.slots = [Slot(link, number) for number in range(count)]
        yield "open", (self._pool.context, count)
        self._talks += [_Talk(link, slot.work(self._lanes, self._finished)) for slot in link.slots]

    def _cores(self, link: Link, greeting: dict[str, Any], shared: bool) -> int:
        """Those that a worker can use; if `shared`, less those that its neighbours have taken."""
        threads = self._pool.context.threads
        if not self._pool.rations_cores:
            return threads
        near = (
            x
            for x in self._links.values()
            if x.greeting and x.greeting["place"] == greeting["place"]
        )
        taken = threads * sum(len(x.slots) for x in near) if shared else 0
        return max(0, min(link.threads, greeting["cores"] - taken))

    def _wake(self) -> None:
        for talk in [talk for talk in self._talks if talk.future is None]:
            self._advance(talk, None)

    def _advance(self, talk: _Talk, reply: Any) -> None:
        talk.future = None
        try:
            request = talk.conversation.send(reply)
        except StopIteration:
            self._talks = [other for other in self._talks if other is not talk]
            return
        if request:
            # Pickled here, so that neither the scheduler nor Dask's graph code looks inside.
            arguments = "serve", self._sweep, request[0], pickle.dumps(request[1])
            placement = {"key": f"msbench-{uuid.uuid4().hex}", "workers": [talk.link.address]}
            with suppress(Exception):  # The next census finds that the scheduler is gone.
                talk.future = self._pool.client.submit(self._remote, *arguments, **placement)
                talk.future.add_done_callback(lambda _: self._replies.put(talk))
            if talk.future is None:
                self._forget(talk.link, lost=False)

    def _hear(self, talk: _Talk) -> None:
        if talk not in self._talks:
            return
        try:
            reply = pickle.loads(talk.future.result(timeout=10))
        except (TimeoutError, CancelledError):
            reply = None
        except Exception as error:
            if talk.future.status == "error" and type(error).__name__ != "KilledWorker":
                self._refuse(talk.link, f"{type(error).__name__}: {error}")
                return
            reply = None
        if reply is None:  # Its session has ended. If it is still there, it is greeted again.
            self._forget(talk.link, lost=False)
        else:
            self._advance(talk, reply)

    def _refuse(self, link: Link, reason: str) -> None:
        self._release(link)
        link.refusal = f"worker {link.address} was refused, because {reason}"
        self._notices.append(link.refusal)

    def _forget(self, link: Link, lost: bool) -> None:
        for slot in link.slots if lost else ():
            if len(slot.holding) == 1:
                self._losses[key := slot.holding[0].key] += 1
                if self._losses[key] == _MAX_LOSSES and link.greeting:
                    outcome = Outcome("crashed", f"its worker was lost {_MAX_LOSSES} times")
                    self._finished.append(
                        Finished(slot.holding.pop(), outcome, link.greeting["machine"])
                    )
        self._release(link)
        self._links.pop(link.address, None)
        # A session that lives on may still run a trial that has just been given back.
        self._end_sessions([link.address] if not lost else [])

    def _release(self, link: Link) -> None:
        for slot in link.slots:
            self._lanes.drop(slot, slot.holding)
        link.slots = []
        for talk in self._talks:
            if talk.link is link and talk.future is not None:
                talk.future.release()
        self._talks = [talk for talk in self._talks if talk.link is not link]

    def _end_sessions(self, addresses: list[str] | None = None) -> None:
        addresses = (
            [a for a, x in self._links.items() if x.slots] if addresses is None else addresses
        )
        client, remote, sweep = self._pool.client, self._remote, self._sweep
        with suppress(Exception):  # Failing this, a session's lease runs out.
            if addresses:
                options = {"workers": addresses, "on_error": "ignore", "callback_timeout": 3}
                client.sync(
                    client._run, lambda dask_worker: remote("end", sweep, dask_worker), **options
                )


def _remote_call() -> Callable[..., Any]:
    """A function that is pickled by value, so that the scheduler need not have msbench."""

    def call(name: str, *arguments: Any) -> Any:
        from importlib import import_module

        return getattr(import_module("msbench.schedule.worker"), name)(*arguments)

    return call
