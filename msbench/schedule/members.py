"""The workers of a sweep: check each that joins, give it slots, and send it the files it lacks.

Every call to a worker is made in a thread, so one that is dead or frozen holds up nothing else.
"""

import io
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from distributed.comm import CommClosedError

from msbench.environments import transfer
from msbench.errors import InputError
from msbench.identity import requirements
from msbench.model.call import File
from msbench.model.guest import Part
from msbench.model.identities import Machine
from msbench.schedule import worker as on_worker
from msbench.schedule.open_cluster import OpenCluster
from msbench.schedule.remote_calls import beside_tasks

_CALL_SECONDS, _ENDING_SECONDS = 120, 5
_CALLS_AT_ONCE = 64
_CHUNK_BYTES = 4_000_000

#: Has the driver's loop call a function, from any thread.
Post = Callable[[Callable[[], None]], None]


@dataclass(eq=False)
class Member:
    """What the driver knows of a Dask worker."""

    address: str
    threads: int
    machine: Machine | None = None
    cores: int = 0
    #: Workers with equal values here share their cores.
    place: str = ""
    #: How many trials it may run at once. It takes batches once its session is open.
    slots: int = 0
    is_open: bool = False
    is_compiling: bool = False
    refusal: str = ""
    #: The digests of the files that are on their way to it.
    receiving: set[str] = field(default_factory=set)


class Members:
    """Follows the scheduler's workers. Its methods are for the driver's loop alone."""

    def __init__(
        self, cluster: OpenCluster, sweep: str, required: dict[str, str], post: Post
    ) -> None:
        """`required` has the versions and the sources that a worker must share with the driver."""
        self._cluster, self._sweep, self._required, self._post = cluster, sweep, required, post
        self._calling = threading.Semaphore(_CALLS_AT_ONCE)
        self.by_address: dict[str, Member] = {}
        self.slots = 0
        self.notices: list[str] = []

    def check(self, has_work: bool) -> list[Member]:
        """Admit new workers if there is work for them, and return those that have gone."""
        try:
            threads = self._cluster.client.nthreads(callback_timeout=60)
        except Exception as error:
            raise InputError(
                f"the Dask scheduler was lost ({type(error).__name__}). "
                "Finished trials are stored, and the same command resumes."
            ) from None
        gone = [member for address, member in self.by_address.items() if address not in threads]
        for member in gone:
            self.forget(member)
        for address in sorted(threads.keys() - self.by_address.keys()) if has_work else ():
            member = self.by_address[address] = Member(address, threads[address])
            describe = partial(self._call, member, on_worker.describe, list(self._required))
            self._in_thread(member, describe, partial(self._admit, member))
        refusals = [member.refusal for member in self.by_address.values()]
        if refusals and all(refusals):
            raise InputError(f"no worker can be used: {refusals[0]}.")
        return gone

    def forget(self, member: Member, fault: str = "") -> None:
        """Drop a worker, and give its cores to its neighbours. Without a fault, it may rejoin."""
        if fault and member.is_open:  # Its tasks would go on waiting for a file that cannot come.
            end = partial(self._call, member, on_worker.end_session, self._sweep)
            self._in_thread(member, end, lambda _: None)
        self.slots -= member.slots if member.is_open else 0
        member.slots, member.is_open, member.is_compiling = 0, False, False
        if fault:
            member.refusal = f"worker {member.address} was refused, because {fault}"
            self.notices.append(member.refusal)
        else:
            del self.by_address[member.address]
        for other in self.by_address.values():
            if other.machine and other.place == member.place and not other.slots:
                self._open(other)

    def send_file(self, member: Member, file: File | Part) -> None:
        send_chunk = partial(self._call, member, on_worker.receive_chunk, self._sweep, file)

        def send() -> None:
            upload = _Upload(send_chunk)
            with io.BufferedWriter(upload, _CHUNK_BYTES) as stream:
                if isinstance(file, Part):
                    transfer.pack(file, stream)
                else:
                    with open(file.path, "rb") as source:
                        shutil.copyfileobj(source, stream)
            send_chunk(upload.size, b"")

        if file.digest not in member.receiving:
            member.receiving.add(file.digest)
            self._in_thread(member, send, lambda _: None)

    def end_sessions(self) -> None:
        addresses = [member.address for member in self.by_address.values() if member.slots]
        with suppress(Exception):  # Failing this, a session ends when it has been idle.
            if addresses:
                options = {"on_error": "ignore", "callback_timeout": _ENDING_SECONDS}
                end = beside_tasks(on_worker.end_session)
                self._cluster.client.run(end, self._sweep, workers=addresses, **options)

    def _admit(self, member: Member, description: dict[str, Any]) -> None:
        threads = self._cluster.context.threads
        cores = description["cores"] if self._cluster.rations_cores else member.threads
        if difference := requirements.differences(self._required, description["installed"]):
            self.forget(member, difference)
        elif threads > min(member.threads, cores):
            self.forget(member, f"it has fewer cores or threads than threads={threads}")
        else:
            member.machine = Machine(description["cpu"], description["host"])
            member.cores = cores
            member.place = description["place"] if self._cluster.rations_cores else member.address
            self._open(member)

    def _open(self, member: Member) -> None:
        """Open a session with a slot for each trial that fits the cores which are still free."""

        def opened(_: None) -> None:
            member.is_open = True
            self.slots += member.slots

        context = self._cluster.context
        taken = sum(m.slots for m in self.by_address.values() if m.place == member.place)
        free = min(member.threads, member.cores - taken * context.threads)
        if free >= context.threads and not member.refusal:
            member.slots = free // context.threads
            arguments = self._sweep, context, member.slots
            self._in_thread(
                member, partial(self._call, member, on_worker.open_session, *arguments), opened
            )

    def _call(self, member: Member, function: Callable[..., Any], *arguments: Any) -> Any:
        options = {"workers": [member.address], "callback_timeout": _CALL_SECONDS}
        replies = self._cluster.client.run(beside_tasks(function), *arguments, **options)
        return replies[member.address]

    def _in_thread(
        self, member: Member, work: Callable[[], Any], then: Callable[[Any], None]
    ) -> None:
        """Do some work in a thread, and then pass its result on in the driver's loop."""

        def conclude(result: Any, error: Exception | None) -> None:
            if self.by_address.get(member.address) is not member or member.refusal:
                return
            if error is None:
                then(result)
            elif _is_unanswered(error):
                self.forget(member)
            else:
                self.forget(member, f"{type(error).__name__}: {error}")

        def run() -> None:
            with self._calling:
                try:
                    self._post(partial(conclude, work(), None))
                except Exception as error:
                    self._post(partial(conclude, None, error))

        threading.Thread(target=run, daemon=True).start()


class _Upload(io.RawIOBase):
    """A stream that passes on each chunk with its offset."""

    def __init__(self, send_chunk: Callable[[int, bytes], object]) -> None:
        self._send_chunk, self.size = send_chunk, 0

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        self._send_chunk(self.size, bytes(chunk))
        self.size += len(chunk)
        return len(chunk)


def _is_unanswered(error: Exception) -> bool:
    """Whether a call failed on its way, and not by a fault that the worker would meet again."""
    is_plain_os_error = type(error) is OSError and error.errno is None  # Dask could not connect.
    return is_plain_os_error or isinstance(error, (CommClosedError, ConnectionError, TimeoutError))
