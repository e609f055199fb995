"""The process that children are forked from: `python -m msbench.sandbox.template FD FD`.

It imports what all children need and never runs a solver, so each child starts clean and quickly.
"""

import gc
import os
import socket
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import NoReturn

from numba.core.registry import cpu_target

from msbench.identity import code, requirements, snapshot
from msbench.jit import disk_cache
from msbench.sandbox import child, lifeline
from msbench.sandbox.channels import Descriptors
from msbench.sandbox.context import Context


def main(socket_descriptor: int, lifeline_descriptor: int) -> None:
    """Answer the supervisor: None asks for a new child, and a process id for its exit status."""
    lifeline.die_when_closed(lifeline_descriptor)
    connection = Connection(socket_descriptor)
    with suppress(EOFError, ConnectionError):
        context = connection.recv()
        _prepare(context)
        while True:
            if (pid := connection.recv()) is not None:
                connection.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                continue
            descriptors = _receive_descriptors(socket_descriptor)
            found = requirements.installed(context.versions)
            if difference := requirements.differences(context.versions, found):
                connection.send(difference)
            elif pid := os.fork():
                connection.send(pid)
            else:
                connection.close()
                os.close(lifeline_descriptor)
                _become_child(context, descriptors)
            for descriptor in descriptors:
                os.close(descriptor)


def _prepare(context: Context) -> None:
    sys.path[:] = context.import_path or sys.path
    disk_cache.activate()
    snapshot.install(context.files)
    for name in context.shared_modules:
        with suppress(Exception):  # The child meets the same error, and reports it.
            code.module_closure(name)
            import_module(name)
    if context.has_many_children:
        # numba does this on the first call of any kernel, which would cost each child 0.3 s.
        cpu_target.typing_context.refresh()
        cpu_target.target_context.refresh()
    # A collection in a child would otherwise write to, and so copy, all the pages that it shares.
    gc.freeze()


def _receive_descriptors(socket_descriptor: int) -> Descriptors:
    with socket.socket(fileno=os.dup(socket_descriptor)) as duplicate:
        return Descriptors(*socket.recv_fds(duplicate, 1, len(Descriptors._fields))[1])


def _become_child(context: Context, descriptors: Descriptors) -> NoReturn:
    try:
        child.main(context, descriptors)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)  # It must never return to the template's loop.


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
