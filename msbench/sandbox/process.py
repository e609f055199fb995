"""The supervisor's handles on its template process and on each child."""

import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic
from typing import IO

import psutil

from msbench.errors import InputError
from msbench.model.trial import Trial
from msbench.sandbox import channels
from msbench.sandbox.channels import Descriptors
from msbench.sandbox.context import Context
from msbench.trial import interference
from msbench.trial.monitor import Phase, harness_limit
from msbench.trial.process_settings import for_solvers
from msbench.trial.runner import Known
from msbench.trial.subprocesses import Subprocesses

#: How many bytes from the end of a trial's output are stored.
OUTPUT_KEPT = 20_000
_DROPPING_SECONDS = 10


class TemplateLost(RuntimeError):
    """The template process has died."""


class Template:
    """The process that forks the children. Several threads may use it."""

    def __init__(self, context: Context) -> None:
        self._output, self._lock = _scratch_file(), threading.Lock()
        self._socket, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        shared = [theirs.fileno(), lifeline]
        # Workers are daemonic, so multiprocessing would refuse to start a process here.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "msbench.sandbox.template", *map(str, shared)],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=shared,
            env=for_solvers(context.threads),
            start_new_session=True,
        )
        theirs.close()
        os.close(lifeline)
        self._connection = Connection(os.dup(self._socket.fileno()))
        with suppress(ConnectionError):  # The first fork finds the template dead.
            self._connection.send(context)

    def fork(self, descriptors: Descriptors) -> int:
        """Start a child with these ends of its channels, and return its process id."""
        try:
            with self._lock:
                self._connection.send(None)
                socket.send_fds(self._socket, [b"."], descriptors)
                reply = self._connection.recv()
        except (EOFError, ConnectionError):
            printed = _take_text(self._output).decode(errors="replace")
            raise TemplateLost(f"the process for solvers did not start: {printed}") from None
        if isinstance(reply, str):
            raise InputError(f"a library changed during the sweep: {reply}. Run the command again.")
        return reply

    def exit_status(self, pid: int) -> int:
        """Wait for a child to end. If the template was killed, the child counts as killed too."""
        try:
            with self._lock:
                self._connection.send(pid)
                return self._connection.recv()
        except (EOFError, OSError):
            return -signal.SIGKILL

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._lifeline)
        with self._lock:
            for channel in (self._connection, self._socket, self._output):
                channel.close()


class Child:
    """A running child, and the channels to it."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._state_file, self.journal, self._output = (_scratch_file() for _ in range(3))
        self._state_file.truncate(channels.STATE_BYTES)
        self.state = channels.map_state(self._state_file.fileno())
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        self._connection = Connection(ours.detach())
        self._trials = channels.TrialSender(self._connection)
        self._readable = select.poll()
        self._readable.register(self._connection, select.POLLIN)
        files = self._state_file, self.journal, self._output
        try:
            pid = template.fork(
                Descriptors(theirs.fileno(), lifeline, *(f.fileno() for f in files))
            )
        except BaseException:
            self._close_channels()
            raise
        finally:
            theirs.close()
            os.close(lifeline)
        self._process = psutil.Process(pid)
        self.subprocesses = Subprocesses(self._process)
        #: The memory that it started with, which it shares with the template.
        self._inherited = self.resident_memory()
        self._exit_status: int | None = None
        self._is_stopped = False

    def send(self, trial: Trial, known: Known) -> None:
        self.state.phase, self.state.clock_origin = Phase.SETUP, 0
        self.state.harness_limit = harness_limit(trial.budget)
        self.state.deadline = monotonic() + self.state.harness_limit
        with suppress(ConnectionError):  # The next poll finds the child dead.
            self._trials.send(trial, known)

    def has_message(self, seconds: float) -> bool:
        """Wait this long for a message, or for the child's end of the connection to close."""
        return bool(self._readable.poll(1000 * seconds))

    def receive(self) -> object:
        return self._connection.recv()

    def status(self) -> str:
        """Give psutil's word for the process's state."""
        try:
            return self._process.status()
        except psutil.NoSuchProcess:
            return psutil.STATUS_ZOMBIE

    def resident_memory(self) -> int:
        try:
            return self._process.memory_info().rss
        except psutil.Error:
            return 0

    def private_memory(self) -> int:
        """Give the memory that it shares with no other process. This is slower to find."""
        try:
            return self._process.memory_full_info().uss
        except psutil.Error:
            return 0

    def seconds_waited(self) -> float:
        """Say how long it has waited for a core since its phase began."""
        return max(0.0, interference.seconds_waited_by(self._process.pid) - self.state.waited)

    def own_memory(self) -> int:
        """Estimate the memory that closing this child would free, between two trials."""
        return max(0, self.state.resident - self._inherited)

    def output_size(self) -> int:
        return os.fstat(self._output.fileno()).st_size

    def take_output(self) -> bytes:
        """Give the end of what was printed since the last call."""
        return _take_text(self._output)

    def rest(self) -> None:
        """Let another solver have the memory and the core, until `wake` is called.

        A child that has other threads, or a guest, is stopped, since they might wake meanwhile.
        """
        if self.state.holds_large_instance:
            with suppress(EOFError, ConnectionError):  # Its next use finds it dead.
                self._trials.ask_to_drop_instance()
                if self.has_message(_DROPPING_SECONDS):
                    self.receive()
                else:
                    self.kill()
        self._is_stopped = self.state.threads != 1
        if self._is_stopped:
            self._signal(signal.SIGSTOP)

    def wake(self) -> None:
        if self._is_stopped:
            self._signal(signal.SIGCONT)

    def kill(self) -> int:
        """End the child and all that it started, and return the child's exit status."""
        if self._exit_status is None:
            self.subprocesses.kill()
            self._signal(signal.SIGKILL)
            with suppress(psutil.Error):
                self._process.kill()  # A child that has only just started has no group yet.
            self._exit_status = self._template.exit_status(self._process.pid)
        return self._exit_status

    def close(self) -> None:
        self.kill()
        self._close_channels()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def _close_channels(self) -> None:
        os.close(self._lifeline)
        for channel in (self._connection, self._state_file, self.journal, self._output):
            channel.close()


def _scratch_file() -> IO[bytes]:
    """Open a file without a name, in memory if possible, so that a full disk fails no trial."""
    file: IO[bytes]
    if hasattr(os, "memfd_create"):
        file = os.fdopen(os.memfd_create("msbench"), "w+b", buffering=0)
    else:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)  # So that either side can empty it.
    return file


def _take_text(file: IO[bytes]) -> bytes:
    size = os.fstat(file.fileno()).st_size
    if not size:
        return b""
    text = os.pread(file.fileno(), OUTPUT_KEPT, max(0, size - OUTPUT_KEPT))
    file.truncate(0)
    return text
