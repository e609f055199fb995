"""One call of a solver in a guest. The harness's clock runs from each request to its reply."""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import perf_counter
from typing import Any

from msbench.trial.clock import Clock
from msbench.trial.guests import wire
from msbench.trial.guests.process import GuestProcess
from msbench.trial.guests.wire import Fields, Kind, Message
from msbench.trial.runs import Run

#: Reads the fields of an ANSWER, and gives the answer and a metered view's counts.
AnswerReader = Callable[[Fields], tuple[Any, Mapping[str, float]]]


class GuestRun(Run):
    """A run whose inputs are loaded, off the clock, when it is made."""

    def __init__(
        self,
        process: GuestProcess,
        load: Message,
        read_answer: AnswerReader,
        clock: Clock,
        make_view: Callable[[], Any],
    ) -> None:
        super().__init__(clock)
        self._process, self._read_answer, self._make_view = process, read_answer, make_view
        self._queries: Mapping[str, float] = {}
        self.pid = clock.guest = process.pid
        with process.shared_core:
            process.ask(load, Kind.READY)
        #: Whether the guest waits for this run's next request. After a failure it waits for a LOAD.
        self._is_waiting, self._has_ended = True, False

    @property
    def view(self) -> Any:
        """A copy of what the guest was given, which shows nothing that it has done to its own."""
        return self._make_view()

    def queries(self) -> Mapping[str, float]:
        return self._queries

    def advance(self, last_step: float = math.inf, seconds: float = math.inf) -> bool:
        if self._has_ended:
            return False
        self._is_waiting = False
        request = wire.HEADER.pack(Kind.RUN, 0, last_step, seconds - self.clock.time)
        try:
            with self._process.shared_core:
                reply = self._timed(request)
                fields = self._process.ask(Message(Kind.FETCH), Kind.ANSWER).fields
        except KeyboardInterrupt:
            self._process.kill()
            raise
        self._is_waiting, self._has_ended = True, reply.kind == Kind.ENDED
        self.count, self.yields = int(reply.first), bool(reply.second)
        self.answer, self._queries = self._read_answer(fields)
        self.clock.excuse_pause()  # The guest has worked to send its answer.
        return not self._has_ended

    def close(self) -> None:
        if self._is_waiting:
            self._is_waiting = False
            self._process.ask(Message(Kind.STOP), Kind.READY)

    def _timed(self, request: bytes) -> Message:
        """Send a request, and run the clock until its reply, but not while the guest compiles."""
        clock, process = self.clock, self._process
        writing, wait_for_reply = process.channel.writing, process.shared_core.wait_for_reply
        while True:
            clock.resume()
            with suppress(BrokenPipeError):  # Reading the reply finds out what became of it.
                sent = perf_counter()
                os.write(writing, request)
                wait_for_reply()
                clock.pause_between(sent, perf_counter())
            reply = process.reply(Kind.PAUSED, Kind.ENDED, Kind.COMPILING)
            if reply.kind != Kind.COMPILING:
                return reply
            clock.note_compilation()
            process.reply(Kind.COMPILED)
            clock.excuse_pause()
            request = b""  # The guest goes on by itself.
