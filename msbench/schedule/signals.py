"""Put off the signals that end a sweep, until its results are stored and its cluster is closed."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

#: A Ctrl-C that comes this long after the first signal interrupts the cleaning up.
_PATIENCE_SECONDS = 5.0


class StopRequest:
    """Whether a signal has asked the sweep to stop."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._since = 0.0

    @property
    def is_made(self) -> bool:
        return self.signal is not None

    @property
    def age(self) -> float:
        """The seconds since the first signal, or zero if none has come."""
        return monotonic() - self._since if self.is_made else 0.0

    def hear(self, number: int, _frame: object) -> None:
        if not self.is_made:
            self.signal, self._since = number, monotonic()
        elif number == signal.SIGINT and self.age > _PATIENCE_SECONDS:
            raise KeyboardInterrupt


def _ending_signals() -> list[signal.Signals]:
    """List the signals that end a sweep, but for those that `nohup` or a shell has turned off."""
    candidates = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    return [each for each in candidates if signal.getsignal(each) not in (signal.SIG_IGN, None)]


def treat_all_as_ctrl_c() -> None:
    """Have every ending signal raise `KeyboardInterrupt`, so that a command cleans up after it."""
    for number in _ending_signals():
        signal.signal(number, signal.default_int_handler)


@contextmanager
def deferred() -> Iterator[StopRequest]:
    """Only note a signal inside this context. At its end, the signal has its usual effect."""
    request = StopRequest()
    previous: dict[signal.Signals, Any] = {}
    if threading.current_thread() is threading.main_thread():
        previous = {number: signal.signal(number, request.hear) for number in _ending_signals()}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if request.signal is not None:
            signal.raise_signal(request.signal)
            raise KeyboardInterrupt  # The program's own handler has returned.
