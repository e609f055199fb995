"""Hear when a just-in-time compiler starts and stops, so that the clock can leave it out."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from numba.core import event

#: How the names of JAX's events for tracing, lowering and compiling begin.
_JAX_COMPILES = "/jax/core/compile/"


class _Listener(event.Listener):
    """Calls back when the outermost of several nested compilations starts, and when it ends."""

    def __init__(self, started: Callable[[], None], ended: Callable[[], None]) -> None:
        self._started, self._ended = started, ended
        self._depth = 0

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._started()

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._ended()


#: JAX keeps its listeners for good, so one pair is registered, and passes events on to these.
_jax_listeners: list[_Listener] = []


@contextmanager
def listening(started: Callable[[], None], ended: Callable[[], None]) -> Iterator[None]:
    """Call `started` and `ended` round each compilation by numba or, if it is imported, by JAX."""
    listener = _Listener(started, ended)
    if "jax" in sys.modules:
        _register_with_jax()
    # Unlike "numba:compile", this event also fires on a load from the disk cache.
    with event.install_listener("numba:compiler_lock", listener):
        _jax_listeners.append(listener)
        try:
            yield
        finally:
            _jax_listeners.remove(listener)


@cache
def _register_with_jax() -> None:
    def on_start(name: str, value: float, **details: Any) -> None:
        if name.startswith(_JAX_COMPILES):
            for listener in _jax_listeners:
                listener.on_start(name)

    def on_end(name: str, seconds: float, **details: Any) -> None:
        if name.startswith(_JAX_COMPILES):
            for listener in _jax_listeners:
                listener.on_end(name)

    monitoring = import_module("jax.monitoring")
    # Older versions announce only the end of a compilation, which cannot stop a clock.
    if hasattr(monitoring, "register_scalar_listener"):
        monitoring.register_scalar_listener(on_start)
        monitoring.register_event_duration_secs_listener(on_end)
