"""Keep one warm child for each solver, so that no solver can change another's process."""

import threading

from msbench.model.call import Call
from msbench.sandbox.context import Context
from msbench.sandbox.process import Child, Template, TemplateLost

#: The most children that one supervisor keeps, since each holds open files.
_MOST_CHILDREN = 32


class SharedTemplate:
    """The template of a worker's supervisors. It starts when it is first needed."""

    def __init__(self, context: Context) -> None:
        self._context, self._lock = context, threading.Lock()
        self._template: Template | None = None

    def new_child(self) -> Child:
        with self._lock:
            if self._template:
                try:
                    return Child(self._template)
                except TemplateLost:  # It may have been killed from outside.
                    self._template.close()
            self._template = Template(self._context)
            return Child(self._template)

    def close(self) -> None:
        if self._template:
            self._template.close()


class ChildPool:
    """The children of one supervisor. One is active, and the others are idle."""

    def __init__(self, context: Context, template: SharedTemplate) -> None:
        self._context, self._template = context, template
        self._active: tuple[tuple[str, ...], Child] | None = None
        #: The idle children with the memory that each holds, the one used last at the end.
        self._idle: dict[tuple[str, ...], tuple[Child, int]] = {}

    def activate(self, solver: Call) -> Child:
        """Give the child for this solver, which is started if there is none."""
        names = solver.process_key
        if self._active and self._active[0] == names:
            return self._active[1]
        waiting = self._idle.pop(names, None)
        self._stop_active()
        if waiting and waiting[0].has_message(0):  # It has died, and closed its connection.
            waiting[0].close()
            waiting = None
        child = waiting[0] if waiting else self._template.new_child()
        child.wake()
        self._active = names, child
        return child

    def discard_active(self) -> None:
        """End the active child. Its solver's next trial gets a new one."""
        if self._active:
            self._active[1].close()
            self._active = None

    def make_room(self, needed: int) -> None:
        """End idle children until they leave this many bytes of the memory share free."""
        room = self._context.memory_share - needed
        while self._idle and (
            len(self._idle) >= _MOST_CHILDREN or sum(held for _, held in self._idle.values()) > room
        ):
            # Solvers take turns, so the one that ran last is the one that is needed last.
            _, (child, _) = self._idle.popitem()
            child.close()

    def close(self) -> None:
        self.discard_active()
        for child, _ in self._idle.values():
            child.close()

    def _stop_active(self) -> None:
        if self._active:
            names, child = self._active
            child.rest()
            self._idle[names], self._active = (child, child.own_memory()), None
            self.make_room(self._context.memory_share // 2)
