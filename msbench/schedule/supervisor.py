"""Keep one child process, and turn whatever happens to it into an outcome."""

import signal
import subprocess
from collections import Counter
from contextlib import suppress
from time import monotonic
from typing import Any

from msbench.errors import InputError
from msbench.plan.trials import Trial
from msbench.schedule import channels
from msbench.schedule.process import OUTPUT_KEPT, Child, Context
from msbench.trial import memory
from msbench.trial.instances import Bounds
from msbench.trial.outcome import Outcome, Status
from msbench.trial.watch import Phase

_POLL_SECONDS = 0.05
_OUTPUT_ON_DISK = 100_000_000
_DURING = {
    Phase.SETUP: " while the instance was made",
    Phase.WARMUP: " during the warm-up",
    Phase.SOLVE: "",
}


class Supervisor:
    """Runs one trial at a time in a child, which it replaces when a trial kills it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._child = Child(context)
        self._fatal_references: Counter[object] = Counter()
        self._earlier_output = b""
        self._bounds: Bounds | None = None
        self._second_chance = False
        #: The instances built since this was last emptied.
        self.built: dict[Any, Bounds] = {}
        self.running: Trial | None = None

    @property
    def compiling(self) -> bool:
        return self.running is not None and self._child.pulse[channels.COMPILING] > 0

    def start(self, trial: Trial, bounds: Bounds | None) -> None:
        self.running, self._bounds, self._second_chance = trial, bounds, True
        self._send(trial)

    def _send(self, trial: Trial) -> None:
        if self._child.process.poll() is not None:
            self._child.close()
            self._child = Child(self._context)
        self._earlier_output = b""
        self._child.send(trial, self._fatal_references[trial.instance_key], self._bounds)

    def poll(self) -> Outcome | InputError | None:
        """Wait briefly for the running trial to end."""
        child = self._child
        try:
            ready = child.connection.poll(_POLL_SECONDS)
            reply, busy = child.connection.recv() if ready else (None, False)
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(1)
            return self._lost("crashed", _cause_of_death(child.process.returncode))
        if reply is None:
            return self._enforce_limits()
        if isinstance(reply, dict) and self.running:
            self.built[self.running.instance_key] = self._bounds = reply
            return self.poll()
        if isinstance(reply, Outcome):
            reply.output = self._output()
        if busy:
            child.kill()
        self.running = None
        return reply

    def close(self) -> None:
        self._child.close()

    def _enforce_limits(self) -> Outcome | None:
        assert self.running is not None
        child, stop = self._child, self.running.stop
        phase = Phase(int(child.pulse[channels.PHASE]))
        if child.process.poll() is not None:  # A process that it forked holds the socket open.
            return self._lost("crashed", _cause_of_death(child.process.returncode))
        if monotonic() > child.pulse[channels.DEADLINE]:
            limits = {Phase.WARMUP: "stop.time + stop.warmup", Phase.SOLVE: "stop.time"}
            return self._lost("timeout", f"killed for passing {limits.get(phase, 'its limit')}")
        limit, baseline = self._context.memory_share, 0.0
        if stop.memory and phase == Phase.SOLVE:
            limit, baseline = stop.memory, child.pulse[channels.BASELINE]
        elif stop.memory and phase == Phase.WARMUP:
            limit, baseline = stop.memory + memory.FIRST_CALL, child.pulse[channels.BASELINE]
        if (used := child.resident_memory() - baseline) > limit:
            return self._lost("out_of_memory", memory.exceeded(stop.memory or limit), int(used))
        if child.output_size() > _OUTPUT_ON_DISK:
            self._earlier_output = child.take_output()
        return None

    def _lost(self, status: Status, cause: str, peak_memory: int | None = None) -> Outcome | None:
        child, trial = self._child, self.running
        assert trial is not None
        phase, origin = Phase(int(child.pulse[channels.PHASE])), child.pulse[channels.CLOCK_ORIGIN]
        time = monotonic() - origin if origin and phase == Phase.SOLVE else None
        # A queue system ends a job by signalling all its processes, and this one may go first.
        from_outside = child.process.poll() in (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP)
        child.kill()
        if from_outside and self._second_chance:
            self._second_chance = False
            self._send(trial)
            return None
        if phase == Phase.REFERENCE:  # Not this trial's fault.
            self._fatal_references[trial.instance_key] += 1
            self._send(trial)
            return None
        self.running = None
        trace, secured = channels.read(child.journal.fileno())
        message = cause + _DURING[phase]
        outcome = secured or Outcome(status, message, trace, time, peak_memory=peak_memory)
        outcome.output = self._output()
        outcome.traceback = "".join(outcome.output.partition("Fatal Python error")[1:])
        return outcome

    def _output(self) -> str:
        text = self._earlier_output + self._child.take_output()
        return text[-OUTPUT_KEPT:].decode(errors="replace")


def _cause_of_death(code: int | None) -> str:
    if code is not None and code < 0:
        names = {number.value: number.name for number in signal.Signals}
        return f"the process was killed by {names.get(-code, f'signal {-code}')}"
    return f"the process exited with status {code}"
