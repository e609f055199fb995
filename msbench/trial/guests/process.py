"""The harness's handle on a guest, which stays alive from one run to the next."""

import fcntl
import os
import pickle
import re
import subprocess
import sys
import weakref
from collections.abc import Mapping
from contextlib import suppress

from msbench.environments import folders
from msbench.errors import Unsupported
from msbench.identity import code, snapshot
from msbench.model.call import Call
from msbench.model.status import Status
from msbench.plugins.registry import Key
from msbench.trial.failures import Died, Ended
from msbench.trial.guests import commands, python_fields, wire
from msbench.trial.guests.cores import SharedCore
from msbench.trial.guests.python_side import Plugins
from msbench.trial.guests.wire import Channel, Kind, Message
from msbench.trial.subprocesses import kill_when_closed

_PIPE_BYTES, _EXIT_SECONDS = 2**20, 5


class GuestProcess:
    """A running guest. It is killed when this object goes."""

    def __init__(self, command: list[str], variables: Mapping[str, str], threads: int) -> None:
        (its_reading, writing), (reading, its_writing) = os.pipe(), os.pipe()
        if sys.platform == "linux":
            with suppress(OSError):  # Data then moves in fewer turns.
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        paths = {wire.REQUESTS: f"/dev/fd/{its_reading}", wire.REPLIES: f"/dev/fd/{its_writing}"}
        self.channel, (its_lifeline, lifeline) = Channel(reading, writing), os.pipe()
        theirs = its_reading, its_writing, its_lifeline
        try:
            self._process = subprocess.Popen(
                command,
                env={**variables, **paths},
                stdin=subprocess.DEVNULL,
                pass_fds=theirs,
            )
            if sys.platform == "linux":
                kill_when_closed(its_lifeline, self._process.pid)
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        self.pid = self._process.pid
        self.shared_core = SharedCore(self.pid, reading, threads)
        self.kill = weakref.finalize(self, _end, self._process, (reading, writing, lifeline))

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: Message, *expected: Kind) -> Message:
        """Send a request, and give the reply. Any but the `expected` ones raises an exception."""
        with suppress(BrokenPipeError):  # Reading finds out what became of it.
            self.channel.send(request)
        while (reply := self.reply(*expected, Kind.COMPILING, Kind.COMPILED)).kind not in expected:
            pass
        return reply

    def reply(self, *expected: Kind) -> Message:
        """Wait for a reply of one of these kinds."""
        self.shared_core.wait_for_reply()
        try:
            reply = self.channel.receive()
        except EOFError:
            try:
                raise Died(self._process.wait(_EXIT_SECONDS)) from None
            except subprocess.TimeoutExpired:
                raise Ended(Status.ERROR, "its program has closed the pipe for replies") from None
            finally:
                self.kill()
        if reply.kind in expected:
            return reply
        # A program runs from a copy, whose folder would only mislead its author.
        copies = re.escape(f"{folders.root()}/files/") + r"\w+/"
        texts = {name: re.sub(copies, "", wire.text_of(f)) for name, f in reply.fields.items()}
        if reply.kind == Kind.DECLINED:
            raise Unsupported(texts["message"])
        if reply.kind == Kind.FAILED:
            status = Status.OUT_OF_MEMORY if reply.first else Status.ERROR
            raise Ended(status, texts["message"], texts.get("traceback", ""))
        self.kill()
        raise Ended(Status.ERROR, f"its program sent a message of kind {reply.kind:g} out of turn")


class Guests:
    """Starts the guest of each solver when it is first needed, and again if it has died."""

    def __init__(self, pickles: Mapping[Key, bytes]) -> None:
        self._pickles = pickles
        self._processes: dict[tuple[object, ...], GuestProcess] = {}

    @property
    def pids(self) -> set[int]:
        return {process.pid for process in self._processes.values() if process.is_alive}

    def get(self, solver: Call, threads: int) -> GuestProcess:
        key = solver.process_key, threads
        if key not in self._processes or not self._processes[key].is_alive:
            self._processes[key] = self._start(solver, threads)
        return self._processes[key]

    def close(self) -> None:
        """End them all. Each starts afresh when it is next needed."""
        while self._processes:
            self._processes.popitem()[1].kill()

    def _start(self, solver: Call, threads: int) -> GuestProcess:
        guest = solver.guest
        assert guest is not None
        pickles = {key: value for key, value in self._pickles.items() if key[0] == "solver"}
        plugins = Plugins(dict(snapshot.installed()), pickles)
        if solver.revision:
            plugins = pickle.loads(solver.revision.plugins)
        modules = [call.address.module for call in solver.with_parts()]
        closures = [
            *plugins.files.values(),
            *(code.module_closure(name) for name in modules if name),
        ]
        projects = {name for closure in closures for name in closure.projects}
        variables = commands.variables_for(guest.environment, threads)
        process = GuestProcess(commands.command_for(guest, variables, projects), variables, threads)
        if guest.program is None:
            process.ask(Message(Kind.LOAD, python_fields.encoded(plugins)), Kind.READY)
        return process


def _end(process: subprocess.Popen, descriptors: tuple[int, ...]) -> None:
    process.kill()
    process.wait()
    for descriptor in descriptors:
        os.close(descriptor)
