"""Keep a guest and the harness on one core while they take short turns.

Waking another core takes tens of microseconds, which would be on the solver's clock twice a step.
"""

import ctypes
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

#: After this long in one turn, the system may move them again, as it may any solver.
_SHORT_MILLISECONDS = 10
_LIBC = ctypes.CDLL(None)


@contextmanager
def on_one_core(threads: int) -> Iterator[None]:
    """Bind this process to the core that it is on. Its guests then stay there in long turns too."""
    if not _can_share(threads):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {_LIBC.sched_getcpu()})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _can_share(threads: int) -> bool:
    return threads == 1 and sys.platform == "linux"


class SharedCore:
    """While it is entered, both processes are bound to the core that this one was on."""

    def __init__(self, pid: int, replies: int, threads: int) -> None:
        self._pid, self._is_wanted = pid, _can_share(threads)
        self._replies = select.poll()
        self._replies.register(replies, select.POLLIN)
        self._allowed: set[int] = set()

    def __enter__(self) -> None:
        if self._is_wanted:
            self._allowed = os.sched_getaffinity(0)
            self._bind({_LIBC.sched_getcpu()})

    def __exit__(self, *_: object) -> None:
        self._release()

    def wait_for_reply(self) -> None:
        if not self._replies.poll(_SHORT_MILLISECONDS):
            self._release()
            self._replies.poll()

    def _release(self) -> None:
        if self._allowed:
            self._bind(self._allowed)
            self._allowed = set()

    def _bind(self, cores: set[int]) -> None:
        with suppress(OSError):  # The guest may have died.
            os.sched_setaffinity(0, cores)
            os.sched_setaffinity(self._pid, cores)
