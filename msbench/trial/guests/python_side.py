"""What runs in a solver's own Python. It imports no more than `environments.pypi.BASICS`."""

import faulthandler
import gc
import os
import sys
import traceback
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from msbench import jit
from msbench.errors import Unsupported
from msbench.identity import snapshot
from msbench.identity.sources import Closure
from msbench.jit import disk_cache
from msbench.model.call import Call
from msbench.plugins.contract import Metered, arranged, computed, steps_of, within_budget
from msbench.plugins.declare import BEST
from msbench.plugins.registry import Key
from msbench.trial import compilers, memory
from msbench.trial.guests import python_fields, wire
from msbench.trial.guests.wire import Channel, Kind, Message
from msbench.trial.loader import Loader, seed_global_generators
from msbench.trial.process_settings import ProcessSettings


class Plugins(NamedTuple):
    """The plugins that cannot be imported by name. They come with the first LOAD."""

    files: dict[str, Closure]
    pickles: dict[Key, bytes]


class Task(NamedTuple):
    """What each other LOAD holds."""

    solver: Call
    seed: int
    view: Any
    #: The secrets that the solver is told, and a black box's setting.
    keywords: dict[str, Any]
    is_on_decoy: bool


def main() -> None:
    faulthandler.enable()
    _compile_as_the_environment_does()
    reading = os.open(os.environ[wire.REQUESTS], os.O_RDONLY)
    channel = Channel(reading, os.open(os.environ[wire.REPLIES], os.O_WRONLY))
    with suppress(EOFError, BrokenPipeError), np.errstate(all="ignore"):
        loader = _loader_for(python_fields.decoded(channel.receive().fields))
        channel.send(Message(Kind.READY))
        while True:
            _serve_one_run(channel, loader)


def _compile_as_the_environment_does() -> None:
    """If the environment holds a revision of msbench itself, let that one compile the kernels.

    The modules of `msbench.jit` that generate code load with the first kernel, and so after this.
    """
    copies = (Path(folder, "msbench", "jit") for folder in sys.path)
    own = Path(jit.__file__).parent
    jit.__path__[:0] = [str(copy) for copy in copies if copy.is_dir() and not copy.samefile(own)]


def _loader_for(plugins: Plugins) -> Loader:
    """Install the plugin files, but none of their helpers that the environment has a copy of.

    A library's working tree often lies beside its benchmarks, and must not hide the version that
    was asked for.
    """
    from importlib.metadata import packages_distributions

    installed = packages_distributions().keys()
    files = {
        name: replace(
            closure,
            sources={n: s for n, s in closure.sources.items() if n.split(".")[0] not in installed},
        )
        for name, closure in plugins.files.items()
    }
    disk_cache.activate()
    snapshot.install(files)
    return Loader(plugins.pickles, is_in_guest=True)


def _serve_one_run(channel: Channel, loader: Loader) -> None:
    memory.release_spare_pages()
    request, settings = channel.receive(), ProcessSettings()
    try:
        _Run(channel, loader, python_fields.decoded(request.fields)).serve()
        reply = Message(Kind.READY)
    except Unsupported as error:
        reply = Message(Kind.DECLINED, {"message": wire.as_field(str(error))})
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {error}"
        if isinstance(error, ModuleNotFoundError):
            message += ". The solver's environment has only what `requires` names"
        texts = {"message": message, "traceback": traceback.format_exc()}
        fields = {name: wire.as_field(text) for name, text in texts.items()}
        reply = Message(Kind.FAILED, fields, first=isinstance(error, MemoryError))
    settings.restore()
    del request
    channel.send(reply)


def _as_in_revision(task: Task, solver: Call, loader: Loader) -> Task:
    """Give a task a revision's own defaults and layout. The harness may have chosen a method."""
    best_of = loader.plugin(solver).best_of
    if best_of and solver.arguments[best_of[0]] == BEST:
        chosen = {best_of[0]: task.solver.arguments[best_of[0]]}
        solver = replace(solver, arguments=solver.arguments | chosen)
    layout = loader.plugin(solver).layout_for(task.view, solver.arguments)
    return task._replace(solver=solver, view=arranged(task.view, layout))


class _Run:
    """One call of the solver, from its LOAD to its STOP."""

    def __init__(self, channel: Channel, loader: Loader, task: Task) -> None:
        if revision := task.solver.revision:
            task = _as_in_revision(task, revision.solver, loader)
        self._channel, self._loader, self._task = channel, loader, task
        self._function = loader.bind(task.solver, task.seed)
        self._is_metered = isinstance(task.view, Metered)
        self._answer: Any = None
        self._count, self._yields = 0, False

    def serve(self) -> None:
        state = self._loader.state_of(self._task.solver)
        seed_global_generators(self._task.seed)
        steps = within_budget(self._steps) if self._is_metered else self._steps
        gc.collect()
        memory.release_spare_pages()
        gc.freeze()  # Otherwise a collection on the clock would walk every imported object.
        try:
            with compilers.listening(self._compilation_starts, self._compilation_ends):
                self._channel.send(Message(Kind.READY))
                self._obey(steps)
            steps.close()
        finally:
            if self._task.is_on_decoy:
                self._loader.keep_state()
            else:
                state.restore()
            self._task = self._task._replace(view=None)

    @cached_property
    def _steps(self) -> Generator[Any, None, None]:
        def start() -> Any:
            result = self._function(self._task.view, **self._task.keywords)
            self._yields = isinstance(result, Generator)
            return result

        return steps_of(start)

    def _obey(self, steps: Generator[Any, None, None]) -> None:
        reading, writing, header = self._channel.reading, self._channel.writing, wire.HEADER
        # The harness's clock runs from its request to the reply, so this path is kept short.
        while request := os.read(reading, header.size):
            kind, _, last_step, seconds = header.unpack(request)
            if kind == Kind.RUN:
                reply = self._advance(steps, last_step, perf_counter() + seconds)
                os.write(writing, header.pack(reply, 0, self._count, self._yields))
            elif kind == Kind.FETCH:
                queries = self._task.view.meter() if self._is_metered else {}
                fields = python_fields.encoded((self._answer, queries))
                self._channel.send(Message(Kind.ANSWER, fields))
            else:
                return

    def _advance(self, steps: Generator[Any, None, None], last_step: float, end: float) -> Kind:
        modules, answer, reply = len(sys.modules), self._answer, Kind.ENDED
        for answer in steps:  # noqa: B007
            self._count += 1
            if self._count >= last_step or perf_counter() >= end:
                reply = Kind.PAUSED
                break
        self._answer = computed(answer)
        if len(sys.modules) != modules:  # An import counts as a compilation does.
            self._compilation_starts()
            self._compilation_ends()
        return reply

    def _compilation_starts(self) -> None:
        self._channel.send(Message(Kind.COMPILING))

    def _compilation_ends(self) -> None:
        self._channel.send(Message(Kind.COMPILED))
