"""One sweep's share of a Dask worker: it runs batches in its slots, and reports on them."""

import shutil
import tempfile
import threading
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic, sleep

from distributed import Worker
from distributed.utils import sync
from distributed.worker import thread_state

from msbench.errors import InputError
from msbench.identity import resources
from msbench.model.call import File
from msbench.model.guest import Part
from msbench.model.trial import SeededId
from msbench.sandbox.context import Context
from msbench.sandbox.pool import SharedTemplate
from msbench.sandbox.supervisor import Supervisor
from msbench.schedule import reports
from msbench.schedule.reports import BATCH_SECONDS, Event, Offered, Report
from msbench.schedule.worker_files import WorkerFiles
from msbench.trial.failed_instances import FailedInstances
from msbench.trial.monitor import Bounds

#: Events wait no longer than the first of these, and a report with none is sent after the second.
_REPORT_SECONDS, _HEARTBEAT_SECONDS = 0.25, 4.0
#: A session without a batch ends after this long, as its driver may be dead.
_IDLE_SECONDS = 10.0


class Session:
    """While it is open, its worker has the Dask resource that the sweep's tasks ask for."""

    def __init__(self, worker: Worker, sweep: str, context: Context, slots: int) -> None:
        self._worker, self._sweep = worker, sweep
        self._folder = tempfile.mkdtemp(prefix="msbench-", dir=worker.local_directory)
        self.files = WorkerFiles(Path(self._folder))
        memory = min(worker.memory_manager.memory_limit or resources.memory(), resources.memory())
        context = replace(
            context,
            memory_share=memory // slots,
            data_folder=self._folder,
            has_many_children=context.has_many_children or slots > 2,
        )
        self._template = SharedTemplate(context)
        self._supervisors = [Supervisor(context, self._template) for _ in range(slots)]
        self._free = self._supervisors[:]
        self._batches: set[int] = set()
        self._events: list[Event] = []
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._last_batch = self._last_report = monotonic()
        self._was_compiling, self._fault = False, ""
        self.is_closed = False
        sync(worker.loop, worker.set_resources, **{sweep: worker.state.nthreads})
        self._reporter = threading.Thread(target=self._report_until_over, daemon=True)
        self._reporter.start()

    def run(self, batch: int, offer: list[Offered]) -> None:
        """Run a batch in a free slot. This is the body of a Dask task."""
        with self._lock:
            if self._ended.is_set():
                return
            supervisor = self._free.pop() if self._free else None
            self._batches.add(batch)
        try:
            if supervisor:
                self._report()
                self._wait_for_files(offer)
                self._supervise(supervisor, batch, deque(offer))
            else:
                self._decline(batch, offer)
        except InputError as error:
            self._tell(reports.MetBadInput(error))
        except Exception as error:
            self._fault = f"{type(error).__name__}: {error}"
            self._ended.set()
        finally:
            if supervisor:
                supervisor.abandon()
            with self._lock:
                self._report()
                self._batches.discard(batch)
                self._free += [supervisor] if supervisor else []
                self._last_batch = monotonic()

    def end(self) -> None:
        """Stop the running trials, and wait until their processes and files are gone."""
        self._ended.set()
        self._reporter.join()

    def _decline(self, batch: int, offer: list[Offered]) -> None:
        """Give a batch back, since this worker has more threads than slots, and all are taken.

        The task keeps its thread for a while, so that the scheduler sends the next one elsewhere.
        """
        self._tell(reports.GaveBack(batch, len(offer)))
        self._report()
        self._ended.wait(BATCH_SECONDS)

    def _wait_for_files(self, offer: list[Offered]) -> None:
        files: set[File | Part] = set()
        for calls in {item.trial.calls for item in offer}:
            files |= calls.files() | calls.environment_parts()
        next_request = 0.0
        while (missing := self.files.missing(files)) and self._may_go_on():
            if monotonic() > next_request:
                next_request = monotonic() + _HEARTBEAT_SECONDS
                for file in missing:
                    self._tell(reports.NeedsFile(file))
            self._ended.wait(0.05)

    def _supervise(self, supervisor: Supervisor, batch: int, waiting: deque[Offered]) -> None:
        last_start, failed = monotonic() + BATCH_SECONDS, FailedInstances()
        position = 0
        found: dict[SeededId, Bounds] = {}
        while waiting and self._may_go_on():
            trial, bounds, known_failure = waiting.popleft()
            measurement = known_failure or failed.find(trial)
            if measurement is None:
                self.files.point_at_copies(trial)
                supervisor.start(trial, found.get(trial.instance, bounds))
            while measurement is None:
                if not self._may_go_on():
                    return
                measurement = supervisor.poll()
                if built := supervisor.take_built():
                    found |= built
                    self._tell(reports.Built(built))
                if waiting and monotonic() > last_start:
                    self._tell(reports.GaveBack(batch, len(waiting)))
                    waiting.clear()
            failed.note(trial, measurement)
            self._tell(reports.Measured(batch, position, measurement))
            position += 1

    def _may_go_on(self) -> bool:
        """Whether this thread's task is still wanted. Dask cancels those of a dead driver."""
        task = self._worker.state.tasks.get(thread_state.key)
        return task is not None and task.state != "cancelled" and not self._ended.is_set()

    def _tell(self, event: Event) -> None:
        with self._lock:
            self._events.append(event)

    def _report(self) -> None:
        with self._lock:
            self._was_compiling = self._is_compiling()
            batches = list(self._batches)
            report = Report(self._worker.address, batches, self._events, self._was_compiling)
            self._events, self._last_report = [], monotonic()
            self._worker.log_event(self._sweep, report.packed())

    def _is_compiling(self) -> bool:
        return any(supervisor.is_compiling for supervisor in self._supervisors)

    def _report_until_over(self) -> None:
        while not self._ended.wait(_REPORT_SECONDS):
            with self._lock:
                is_due = self._batches and monotonic() > self._last_report + _HEARTBEAT_SECONDS
                if self._events or is_due or self._is_compiling() != self._was_compiling:
                    self._report()
                is_idle = not self._batches and monotonic() > self._last_batch + _IDLE_SECONDS
                if is_idle or self._worker.status.name.startswith("clos"):
                    self._ended.set()
        self._close()

    def _close(self) -> None:
        with suppress(Exception):  # The scheduler may be gone.
            no_resource = {self._sweep: 0, "callback_timeout": 2}
            sync(self._worker.loop, self._worker.set_resources, **no_resource)
        while self._batches:
            sleep(0.005)
        for supervisor in self._supervisors:
            supervisor.close()
        self._template.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self.is_closed = True
        with suppress(RuntimeError):  # The worker's event loop may be closed.
            self._tell(reports.Closed(self._fault))
            self._report()
