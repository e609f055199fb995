"""Run one trial at a time in a child, and turn whatever happens to that into a measurement."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from time import monotonic, sleep

import psutil

from msbench.errors import InputError
from msbench.model.measurement import Measurement, Restart, Seconds
from msbench.model.status import Status
from msbench.model.trial import SeededId, Trial
from msbench.sandbox import channels
from msbench.sandbox.channels import InstanceBuilt, TrialEnded
from msbench.sandbox.context import Context
from msbench.sandbox.pool import ChildPool, SharedTemplate
from msbench.sandbox.process import OUTPUT_KEPT, Child
from msbench.trial import memory
from msbench.trial.attempts import Attempts
from msbench.trial.failures import cause_of_death
from msbench.trial.interference import is_disturbing
from msbench.trial.monitor import Bounds, Phase
from msbench.trial.runner import Known

#: How often a trial's limits are checked. Where slots outnumber the cores, it is the second.
_POLL_SECONDS, _OVERSUBSCRIBED_POLL_SECONDS = 0.05, 0.5
#: A poll that is this late shows that the whole job, or the machine, was suspended.
_SUSPENSION_SECONDS = 1.0
#: Output beyond this many bytes is dropped while the trial runs, all but its end.
_MOST_OUTPUT = 100_000_000
_DURING = {
    Phase.SETUP: " while it was set up",
    Phase.INSTANCE: " while the instance was made",
    Phase.WARM_UP: " during the warm-up",
    Phase.SOLVE: "",
}
_LIMIT_NAMES = {Phase.WARM_UP: "stop.time + stop.warmup", Phase.SOLVE: "stop.time"}


@dataclass
class _Running:
    """The trial that is under way."""

    trial: Trial
    bounds: Bounds
    child: Child
    attempts: Attempts
    #: Whether it has had its one more try, after a kill or a suspension from outside.
    was_excused: bool = False
    has_died_on_decoy: bool = False
    #: Whether the child, or this process with it, was seen to be suspended.
    was_suspended: bool = False
    earlier_output: bytes = b""
    #: The runs that a black box has made in children that were lost.
    restarts: tuple[Restart, ...] = ()
    #: The most that the solver and its subprocesses held together, if it was seen to have any.
    peak_with_subprocesses: int = 0


class Supervisor:
    """Enforces a trial's limits from outside, where even a compiled loop cannot escape them."""

    def __init__(self, context: Context, template: SharedTemplate) -> None:
        self._context = context
        self._children = ChildPool(context, template)
        is_crowded = context.is_oversubscribed
        self._poll_seconds = _OVERSUBSCRIBED_POLL_SECONDS if is_crowded else _POLL_SECONDS
        self._running: _Running | None = None
        self._crashed_references: dict[SeededId, frozenset[int]] = defaultdict(frozenset)
        self._newly_built: dict[SeededId, Bounds] = {}

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    @property
    def is_compiling(self) -> bool:
        running = self._running  # Another thread asks, while the trial may end.
        return running is not None and running.child.state.compiling > 0

    def take_built(self) -> dict[SeededId, Bounds]:
        """Give the instances that were built since the last call, with their bounds."""
        built, self._newly_built = self._newly_built, {}
        return built

    def start(self, trial: Trial, bounds: Bounds) -> None:
        """Start a trial. `bounds` are those that other processes have found for its instance."""
        child = self._children.activate(trial.calls.solver)
        attempts = Attempts(may_repeat=not self._context.is_oversubscribed)
        self._running = _Running(trial, bounds, child, attempts)
        self._send(self._running)

    def poll(self) -> Measurement | None:
        """Wait briefly for the running trial to end. Bad data raises an `InputError`."""
        running = self._running
        assert running is not None
        child, started = running.child, monotonic()
        try:
            message = child.receive() if child.has_message(self._poll_seconds) else None
        except (EOFError, ConnectionError):
            return self._after_death(running)
        running.was_suspended |= monotonic() > started + self._poll_seconds + _SUSPENSION_SECONDS
        match message:
            case InstanceBuilt(bounds):
                self._newly_built[running.trial.instance] = running.bounds = bounds
                return self.poll()
            case TrialEnded(measurement, is_clean):
                return self._finish(running, measurement, keeps_child=is_clean)
            case InputError():
                self._running = None
                raise message
        return self._enforce_limits(running)

    def abandon(self) -> None:
        """End the running trial, if there is one, without a measurement."""
        if self._running:
            self._running = None
            self._children.discard_active()

    def close(self) -> None:
        self._children.close()

    def _send(self, running: _Running) -> None:
        crashed = self._crashed_references.get(running.trial.instance, frozenset())
        known = Known(running.bounds, crashed, running.has_died_on_decoy, running.restarts)
        running.child.send(running.trial, known)

    def _start_again(self, running: _Running, keeps_child: bool = False) -> None:
        if not keeps_child:
            self._children.discard_active()
            running.child = self._children.activate(running.trial.calls.solver)
        running.peak_with_subprocesses, running.was_suspended = 0, False
        if not running.restarts:
            running.earlier_output = b""
        self._send(running)

    def _enforce_limits(self, running: _Running) -> Measurement | None:
        child, budget = running.child, running.trial.budget
        phase = Phase(child.state.phase)
        status = child.status()
        if status == psutil.STATUS_ZOMBIE:  # A process that it forked holds the socket open.
            return self._after_death(running)
        running.was_suspended |= status == psutil.STATUS_STOPPED
        if monotonic() > child.state.deadline:
            limit_name = _LIMIT_NAMES.get(phase, "its limit")
            if not child.state.clock_origin:
                limit_name = f"{child.state.harness_limit:g} s off the clock (see stop.warmup)"
            cause = f"killed for passing {limit_name}"
            was_starved = is_disturbing(
                child.seconds_waited(), monotonic() - child.state.clock_origin
            )
            ending = Measurement(
                Status.TIMEOUT, cause, disturbed=running.was_suspended or was_starved
            )
            return self._after_loss(running, ending)

        in_subprocesses = child.subprocesses.poll_memory()
        held = child.resident_memory() + in_subprocesses
        added = held - child.state.baseline
        self._children.make_room(held)
        if in_subprocesses and phase == Phase.SOLVE:
            running.peak_with_subprocesses = max(running.peak_with_subprocesses, added)
        share = self._context.memory_share
        if budget.memory and phase in (Phase.SOLVE, Phase.DECOY, Phase.WARM_UP):
            allowance = 0 if phase == Phase.SOLVE else memory.FIRST_CALL
            used, limit = added, budget.memory + allowance
            cause = memory.exceeded(budget.memory)
        else:
            used, limit = held, max(share, budget.memory or 0)
            if used > limit:  # The pages that it shares with the template are not its own.
                used = child.private_memory() + in_subprocesses
            source = "a worker's share" if limit == share else "stop.memory"
            cause = f"{memory.exceeded(limit)} ({source})"
        if used > limit:
            return self._after_loss(
                running, Measurement(Status.OUT_OF_MEMORY, cause, peak_memory=used)
            )

        if child.output_size() > _MOST_OUTPUT:
            running.earlier_output = child.take_output()
        return None

    def _after_death(self, running: _Running) -> Measurement | None:
        """Handle a child that ended by itself, or was killed by someone else."""
        give_up = monotonic() + 1
        while running.child.status() != psutil.STATUS_ZOMBIE and monotonic() < give_up:
            sleep(0.005)  # Its socket closes a moment before it has an exit status.
        status = running.child.kill()
        if -status in channels.SIGNALS_FROM_OUTSIDE and not running.was_excused:
            running.was_excused = True
            self._start_again(running)
            return None
        return self._after_loss(running, Measurement(Status.CRASHED, cause_of_death(status)))

    def _after_loss(self, running: _Running, ending: Measurement) -> Measurement | None:
        """End the child, and make what it had reported so far into the trial's measurement."""
        child = running.child
        phase, origin = Phase(child.state.phase), child.state.clock_origin
        is_timed = origin and phase == Phase.SOLVE
        ended_at = Seconds(monotonic() - origin, math.nan) if is_timed else None
        child.kill()
        journal = channels.read(child.journal.fileno())
        running.restarts += tuple(journal.restarts)
        if phase in (Phase.REFERENCE, Phase.DECOY):  # Neither is this trial's fault.
            if running.was_suspended and not running.was_excused:
                running.was_excused = True
            else:
                self._leave_out(running, phase)
            self._start_again(running)
            return None
        ending = replace(ending, message=ending.message + _DURING[phase], ended_at=ended_at)
        if journal.open_restart:  # The search goes on in a new child.
            running.restarts += (journal.open_restart.failed(ending),)
            running.earlier_output = (running.earlier_output + child.take_output())[-OUTPUT_KEPT:]
            self._start_again(running)
            return None
        measurement = journal.measurement or replace(
            ending, trace=tuple(journal.checkpoints), lacks_instance=phase == Phase.INSTANCE
        )
        return self._finish(running, measurement, keeps_child=False)

    def _leave_out(self, running: _Running, phase: Phase) -> None:
        """Have the next try do without the reference solver, or the decoy, that ended this one."""
        if phase == Phase.DECOY:
            running.has_died_on_decoy = True
        else:
            self._crashed_references[running.trial.instance] |= {running.child.state.reference}

    def _finish(
        self, running: _Running, measured: Measurement, keeps_child: bool
    ) -> Measurement | None:
        """Add what was seen from outside. A trial that was disturbed may then start again."""
        if printed := running.earlier_output + running.child.take_output():
            output = printed[-OUTPUT_KEPT:].decode(errors="replace")
            _, heading, stack = output.partition("Fatal Python error")
            measured = replace(
                measured, output=output, traceback=measured.traceback or heading + stack
            )
        if running.peak_with_subprocesses > (measured.peak_memory or 0):
            measured = replace(measured, peak_memory=running.peak_with_subprocesses)
        if running.was_suspended and _may_have_lost_time(measured):
            measured = replace(measured, disturbed=True)

        settled = running.attempts.settle(measured)
        if settled is None:
            running.restarts = ()
            self._start_again(running, keeps_child)
            return None
        if not keeps_child:
            self._children.discard_active()
        self._running = None
        return settled


def _may_have_lost_time(measured: Measurement) -> bool:
    """Whether a suspension that came during a trial can have fallen on its clock."""
    final = measured.final
    was_off_core = is_disturbing(final.time - final.cpu_time, final.time)
    return measured.status is Status.TIMEOUT or (measured.status.is_complete and was_off_core)
