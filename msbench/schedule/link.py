"""The driver's conversation with one worker: greet it, send it files, and give its slots turns.

A conversation is a generator. It yields a request and is sent the reply, or yields None to wait.
"""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

from msbench.plan.trials import File, Trial
from msbench.schedule.lanes import Lanes
from msbench.schedule.updates import Finished

Request = tuple[str, tuple[Any, ...]]
Conversation = Generator[Request | None, Any, None]
_MAX_BATCH = 1000
_CHUNK_BYTES = 4_000_000


@dataclass(eq=False)
class Link:
    """What the driver knows of a worker."""

    address: str
    threads: int
    greeting: dict[str, Any] | None = None
    refusal: str = ""
    slots: list["Slot"] = field(default_factory=list)
    #: For each file's digest, whether the worker has it; False while it is on its way.
    files: dict[str, bool] = field(default_factory=dict)


@dataclass(eq=False)
class Slot:
    """One core of a worker."""

    link: Link
    number: int
    #: The trials that it holds, in order: perhaps one that is running, then those on offer.
    holding: list[Trial] = field(default_factory=list)
    compiling: bool = False

    def work(self, lanes: Lanes, finished: list[Finished]) -> Conversation:
        """Take turns for ever, and append what they finish."""
        assert self.link.greeting is not None
        machine, batch = self.link.greeting["machine"], 1
        while True:
            # After a turn that finished nothing, the trial is long: others must stay free to go
            # elsewhere. Short ones go in batches, since a task costs Dask a few milliseconds.
            offered = lanes.take(self, batch) if batch else []
            self.holding += offered
            if not self.holding:
                batch = 1
                yield None
                continue
            calls = {call for trial in offered for call in trial.calls}
            yield from self._supply({f for c in calls for files in c.file_lists() for f in files})
            turn = yield (
                "turn",
                (self.number, [(t, lanes.ready.get(t.instance_key)) for t in offered]),
            )

            done, started = len(turn.outcomes), len(turn.outcomes) + turn.busy
            lanes.ready |= turn.built
            self.compiling = turn.compiling
            for trial, outcome in zip(self.holding, turn.outcomes, strict=False):
                lanes.ready.setdefault(trial.instance_key, {})
                finished.append(Finished(trial, outcome, machine))
            lanes.give_back(self, self.holding[started:], self.holding[started - 1])
            self.holding, batch = self.holding[done:started], min(3 * done, _MAX_BATCH)

    def _supply(self, files: set[File]) -> Conversation:
        known = self.link.files
        if new := list({f.digest: f for f in files if f.digest not in known}.values()):
            known |= {file.digest: False for file in new}
            for file in (yield "missing", (new,)):
                with open(file.path, "rb") as source:
                    offset = 0
                    while (chunk := source.read(_CHUNK_BYTES)) or not offset:
                        yield "receive", (file, offset, chunk)
                        offset += len(chunk) or 1
            known |= {file.digest: True for file in new}
        while not all(known[file.digest] for file in files):
            yield None
