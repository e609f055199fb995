"""The driver's side of one worker: what it knows of it, and how it feeds each of its slots.

A conversation is a generator. It yields a request and is sent the reply, or yields None to wait.
"""

from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msbench.model.call import File
from msbench.model.identities import Machine
from msbench.model.trial import Trial
from msbench.schedule.updates import Finished, Update
from msbench.schedule.work_queue import WorkQueue

_MAX_BATCH = 1000
#: A slot is offered this many only if each takes a millisecond or two, all costs included.
_BATCH_OF_TRIVIAL_TRIALS, _TRIALS_IN_A_ROUND = 500, 100
_CHUNK_BYTES = 4_000_000


class Request(NamedTuple):
    """Something for a worker to do. `worker.serve` lists the names."""

    name: str
    arguments: tuple[Any, ...]


Conversation = Generator[Request | None, Any, None]


class Greeting(NamedTuple):
    """What a worker says of itself."""

    machine: Machine
    cores: int
    #: Workers with equal values here share their cores.
    place: str


@dataclass(eq=False)
class Worker:
    """What the driver knows of a Dask worker."""

    address: str
    threads: int
    greeting: Greeting | None = None
    refusal: str = ""
    slots: list["Slot"] = field(default_factory=list)
    #: For each file's digest, whether the worker has it. It is False while the file is on its way.
    has_file: dict[str, bool] = field(default_factory=dict)


@dataclass(eq=False)
class Slot:
    """A worker's room for one trial at a time."""

    worker: Worker
    number: int
    #: The trials that it holds, in order: perhaps one that is running, then those on offer.
    holding: list[Trial] = field(default_factory=list)
    is_compiling: bool = False

    def feed(self, queue: WorkQueue, news: Update) -> Conversation:
        """Offer the slot batches of trials for ever, and add what it finishes to `news`."""
        assert self.worker.greeting is not None
        machine, batch_size = self.worker.greeting.machine, 1
        while True:
            # After a batch that finished nothing, the trial is long, and others must stay free to
            # go elsewhere. Short ones go many at a time, since a task costs Dask milliseconds.
            offered = queue.take(self, batch_size) if batch_size else []
            if len(offered) >= _BATCH_OF_TRIVIAL_TRIALS:
                offered = _in_longer_turns(offered)
            self.holding += offered
            if not self.holding:
                batch_size = 1
                yield None
                continue
            all_calls = {trial.calls for trial in offered}
            yield from self._send_files({file for calls in all_calls for file in calls.files()})
            batch = [(trial, queue.built.get(trial.instance, {})) for trial in offered]
            report = yield Request("run_batch", (self.number, batch))

            queue.built |= report.built
            self.is_compiling = report.is_compiling
            for trial, measurement in zip(self.holding, report.measurements, strict=False):
                queue.built.setdefault(trial.instance, {})
                news.finished.append(Finished(trial, measurement, machine))
            if report.error:
                news.error = report.error
                return
            done = len(report.measurements)
            started = done + 1 if report.is_busy else done
            queue.give_back(self, self.holding[started:], self.holding[started - 1].instance)
            self.holding, batch_size = self.holding[done:started], min(3 * done, _MAX_BATCH)

    def _send_files(self, files: set[File]) -> Conversation:
        """Send the files that the worker lacks, and wait for those that another slot is sending."""
        has_file = self.worker.has_file
        if new := list({f.digest: f for f in files if f.digest not in has_file}.values()):
            has_file |= {file.digest: False for file in new}
            for file in (yield Request("missing_files", (new,))):
                with open(file.path, "rb") as source:
                    offset = 0
                    while (chunk := source.read(_CHUNK_BYTES)) or not offset:
                        yield Request("receive_chunk", (file, offset, chunk))
                        offset += len(chunk) or 1
            has_file |= {file.digest: True for file in new}
        while not all(has_file[file.digest] for file in files):
            yield None


def _in_longer_turns(trials: list[Trial]) -> list[Trial]:
    """Let each solver run several trials in a row, in rounds of a tenth of a second or so.

    Changing from one solver's process to another's costs as much as a trivial trial.
    """
    ordered: list[Trial] = []
    for start in range(0, len(trials), _TRIALS_IN_A_ROUND):
        by_solver: dict[str, list[Trial]] = defaultdict(list)
        for trial in trials[start : start + _TRIALS_IN_A_ROUND]:
            by_solver[trial.calls.solver.name].append(trial)
        ordered += [trial for own in by_solver.values() for trial in own]
    return ordered
