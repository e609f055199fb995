"""Turn an exception into the measurement of the trial that it ended."""

import signal
import traceback

from msbench.errors import Unsupported
from msbench.model.measurement import Measurement
from msbench.model.status import Status
from msbench.trial.error import WrongCertificate
from msbench.trial.monitor import Monitor
from msbench.trial.scoring import BadAnswer

#: What plugins may raise. A solver that calls `sys.exit` must not end the sweep.
PLUGIN_ERRORS = (Exception, SystemExit)
_MESSAGE_KEPT, _TRACEBACK_KEPT = 2000, 20_000


class Ended(Exception):
    """A solver has failed in another process, or could not be started there."""

    def __init__(self, status: Status, message: str, details: str = "") -> None:
        super().__init__(message)
        self.status, self.details = status, details


class Died(Ended):
    """A solver's own process has ended, with this exit status."""

    def __init__(self, exit_status: int) -> None:
        super().__init__(Status.CRASHED, cause_of_death(exit_status))
        self.exit_status = exit_status


def cause_of_death(status: int) -> str:
    """Explain a process's exit status, which is negative for a signal."""
    if status < 0:
        names = {number.value: number.name for number in signal.Signals}
        return f"the process was killed by {names.get(-status, f'signal {-status}')}"
    return f"the process exited with status {status}"


def ended_by(error: BaseException, monitor: Monitor) -> Measurement:
    """Describe a trial that this exception ended, and tell the monitor of a failure."""
    if isinstance(error, Unsupported):
        return Measurement(Status.UNSUPPORTED, str(error), time_needed=0.0, warm_up_needed=0.0)
    if isinstance(error, Died):
        monitor.guest_died(error.exit_status)
    if isinstance(error, Ended):
        message, details = str(error)[:_MESSAGE_KEPT], error.details[-_TRACEBACK_KEPT:]
        return Measurement(error.status, message, traceback=details)
    monitor.failed(error)
    is_own_message = isinstance(error, (BadAnswer, WrongCertificate))
    message = str(error) if is_own_message else f"{type(error).__name__}: {error}"
    return Measurement(
        status=Status.OUT_OF_MEMORY if isinstance(error, MemoryError) else Status.ERROR,
        message=message[:_MESSAGE_KEPT],
        traceback="".join(traceback.format_exception(error))[-_TRACEBACK_KEPT:],
    )
