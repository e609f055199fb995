"""Submit trials to Dask in batches, one for each slot, and collect the workers' reports.

The scheduler chooses each batch's worker. Results come as events, so none is ever fetched.
"""

import pickle
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from msbench.model.identities import Machine
from msbench.model.measurement import Measurement
from msbench.model.status import Status
from msbench.model.trial import SeededId, Trial
from msbench.schedule import reports, worker
from msbench.schedule.members import Member, Members
from msbench.schedule.open_cluster import OpenCluster
from msbench.schedule.remote_calls import as_task
from msbench.schedule.reports import Offered, Report
from msbench.schedule.updates import Finished, Update
from msbench.schedule.work_queue import Lane, WorkQueue
from msbench.trial.failed_instances import FailedInstances

_UPDATE_SECONDS, _CHECK_SECONDS = 0.2, 1.0
#: The trials of a batch go elsewhere after this many checks without a sign of life. Its task is
#: kept for a while longer, so that the scheduler sees its frozen worker as busy.
_SILENT_CHECKS, _FORGOTTEN_CHECKS = 12, 120
#: A trial is blamed when this many workers were lost while they held it alone.
_MOST_LOSSES = 5
#: An adaptive cluster is shown no more waiting trials than this.
_MOST_DEMAND = 1000


@dataclass(eq=False)
class _Batch:
    """A task, with the trials that it has neither finished nor given back."""

    trials: deque[Trial]
    #: None once its trials have been taken back.
    lane: Lane | None
    future: Any = None
    member: Member | None = None
    finished: int = 0
    last_instance: SeededId | None = None
    submitted: float = field(default_factory=monotonic)
    silent_checks: int = 0


class Dispatcher:
    """Runs each trial to one measurement, on whichever workers there are."""

    def __init__(self, cluster: OpenCluster, queue: WorkQueue, required: dict[str, str]) -> None:
        """`required` has the versions and the sources that a worker must share with the driver."""
        self._cluster, self._client, self._queue = cluster, cluster.client, queue
        #: It names the topic of the reports, and the resource of the workers that were admitted.
        self._sweep = f"msbench-{uuid.uuid4().hex}"
        #: What other threads have left for this loop to call.
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._members = Members(cluster, self._sweep, required, self._inbox.put)
        self._batches: dict[int, _Batch] = {}
        #: The tasks that a full worker has declined, which Dask would cancel if they were dropped.
        self._declined: dict[int, Any] = {}
        self._idle_lanes: list[Lane] = []
        self._demand: list[Any] = []
        self._failed = FailedInstances()
        self._losses: Counter[Trial] = Counter()
        self._numbers, self._run_batch = count(), as_task(worker.run_batch)
        self._update = Update()

    def updates(self) -> Iterator[Update]:
        """Yield what happens, until the caller has all that it needs and closes this."""
        self._client.subscribe_topic(
            self._sweep, lambda event: self._inbox.put(partial(self._receive, event[1]))
        )
        next_check, waiting = 0.0, ""
        try:
            while True:
                if monotonic() > next_check:
                    self._check()
                    waiting, next_check = self._cluster.maintain(), monotonic() + _CHECK_SECONDS
                self._serve(until=monotonic() + _UPDATE_SECONDS)
                yield self._take_update(waiting)
        finally:
            self._members.end_sessions()
            with suppress(Exception):  # The scheduler may be gone.
                self._client.unsubscribe_topic(self._sweep)
                for future in [*self._demand, *(batch.future for batch in self._batches.values())]:
                    future.release()

    def _serve(self, until: float) -> None:
        """Keep the slots busy until that time, or until the last trial has finished."""
        while (seconds := until - monotonic()) > 0:
            self._fill_slots()
            with suppress(Empty):
                self._inbox.get(timeout=seconds)()
                for _ in range(self._inbox.qsize()):
                    self._inbox.get()()
            has_trials = self._queue.waiting or any(b.trials for b in self._batches.values())
            if self._update.error or (self._update.finished and not has_trials):
                return
        self._fill_slots()

    def _take_update(self, without_slots: str) -> Update:
        """Make an update. `without_slots` says what the sweep waits for while it has no worker."""
        update, self._update = self._update, Update()
        update.slots, update.waiting = self._members.slots, ""
        update.notices, self._members.notices = self._members.notices, []
        if any(member.is_compiling for member in self._members.by_address.values()):
            update.waiting = "compiling kernels, which are then cached"
        elif not update.slots:
            update.waiting = without_slots
        return update

    def _fill_slots(self) -> None:
        while len(self._batches) < self._members.slots and not self._update.error:
            lane = self._idle_lanes.pop() if self._idle_lanes else Lane()
            if not (trials := self._queue.take(lane, self._members.slots)):
                self._idle_lanes.append(lane)
                return
            number = next(self._numbers)
            batch = self._batches[number] = _Batch(deque(trials), lane)
            # Pickled here, so that neither the scheduler nor Dask's graph code looks inside.
            offer = pickle.dumps([self._offered(trial) for trial in trials])
            options = {"key": _new_key(), "resources": {self._sweep: 1}}
            with suppress(Exception):  # The next check finds that the scheduler is gone.
                batch.future = self._client.submit(
                    self._run_batch, self._sweep, number, offer, **options
                )
                batch.future.add_done_callback(
                    lambda _, number=number: self._inbox.put(partial(self._on_done, number))
                )

    def _offered(self, trial: Trial) -> Offered:
        return Offered(trial, self._queue.built.get(trial.instance, {}), self._failed.find(trial))

    def _receive(self, message: bytes) -> None:
        report = Report.unpacked(message)
        member = self._members.by_address.get(report.worker)
        if member is None or member.machine is None:
            return  # It has been forgotten. Its batches are taken back when their tasks end.
        member.is_compiling = report.is_compiling
        for number in self._batches.keys() & report.batches:
            batch = self._batches[number]
            if batch.lane is None or batch.member not in (None, member):
                # It has woken too late, or Dask runs it again because its worker was lost.
                self._cancel(number, is_lost=True)
            batch.member, batch.silent_checks = member, 0
        for event in report.events:
            match event:
                case reports.Measured() if event.batch in self._batches:
                    self._on_measurement(event, member.machine)
                case reports.GaveBack(number, given) if number in self._batches:
                    self._on_giving_back(number, given)
                case reports.Built(bounds):
                    self._queue.built |= bounds
                case reports.NeedsFile(file):
                    self._members.send_file(member, file)
                case reports.MetBadInput(error):
                    self._update.error = error
                case reports.Closed(fault) if not member.refusal:
                    self._members.forget(member, fault)

    def _on_measurement(self, event: reports.Measured, machine: Machine) -> None:
        batch = self._batches[event.batch]
        if event.position != batch.finished:  # A report was lost, so the batch starts again.
            self._cancel(event.batch, is_lost=False)
            return
        trial = batch.trials.popleft()
        batch.finished, batch.last_instance = batch.finished + 1, trial.instance
        self._queue.built.setdefault(trial.instance, {})
        self._failed.note(trial, event.measurement)
        self._update.finished.append(Finished(trial, event.measurement, machine))

    def _on_giving_back(self, number: int, given: int) -> None:
        batch = self._batches[number]
        assert batch.lane is not None
        trials = [batch.trials.pop() for _ in range(given)][::-1]
        kept = batch.trials[0].instance if batch.trials else batch.last_instance
        self._queue.give_back(batch.lane, trials, kept)
        if kept is None:  # It has started none, so it holds no slot.
            self._idle_lanes.append(batch.lane)
            self._declined[number] = self._batches.pop(number).future

    def _on_done(self, number: int) -> None:
        self._declined.pop(number, None)
        if (batch := self._batches.get(number)) is None:
            return
        if batch.trials or batch.lane is None:
            self._cancel(number, is_lost=batch.future.status == "error")
        else:
            batch.lane.resize(batch.finished, monotonic() - batch.submitted)
            self._idle_lanes.append(batch.lane)
            del self._batches[number]

    def _check(self) -> None:
        """Take back the trials of workers that are gone or silent, and ask for more workers."""
        gone = self._members.check(has_work=self._queue.waiting > 0)
        for number, batch in list(self._batches.items()):
            batch.silent_checks += 1
            if batch.member in gone:
                self._cancel(number, is_lost=True)
            elif not self._members.slots or batch.silent_checks > _FORGOTTEN_CHECKS:
                self._cancel(number, is_lost=False)
            elif batch.silent_checks > _SILENT_CHECKS:
                self._take_back(batch)
        # Lanes beyond the slots would keep their instances from those that remain.
        while self._idle_lanes and len(self._idle_lanes) + len(self._batches) > self._members.slots:
            self._queue.drop(self._idle_lanes.pop(), [])
        if self._cluster.may_scale:
            self._show_demand()

    def _cancel(self, number: int, is_lost: bool) -> None:
        batch = self._batches.pop(number)
        if is_lost and len(batch.trials) == 1 and batch.member and batch.member.machine:
            self._losses[batch.trials[0]] += 1
            if self._losses[batch.trials[0]] == _MOST_LOSSES:
                crashed = Measurement(Status.CRASHED, f"its worker was lost {_MOST_LOSSES} times")
                self._update.finished.append(
                    Finished(batch.trials.pop(), crashed, batch.member.machine)
                )
        self._take_back(batch)
        if batch.future:
            batch.future.release()

    def _take_back(self, batch: _Batch) -> None:
        if batch.lane:
            self._queue.drop(batch.lane, list(batch.trials))
        batch.lane, batch.trials = None, deque()

    def _show_demand(self) -> None:
        """Keep a task that no worker can run for each waiting trial, for the scheduler to count."""
        wanted = min(self._queue.waiting, _MOST_DEMAND)
        del self._demand[wanted:]
        if keys := [_new_key() for _ in range(wanted - len(self._demand))]:
            absent = {f"{self._sweep}-demand": 1}
            self._demand += self._client.map(str, range(len(keys)), key=keys, resources=absent)


def _new_key() -> str:
    """Make a task's key. Dask expects tasks with the same first word to take equally long."""
    return f"msbench-{uuid.uuid4().hex}"
