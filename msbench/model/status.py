"""How a trial can end."""

from enum import StrEnum


class Status(StrEnum):
    """The ending of a trial. Whether an ending is a success is for its `Ranking` to say."""

    SOLVED = "solved"
    FINISHED = "finished"
    TIMEOUT = "timeout"
    DIVERGED = "diverged"
    UNSUPPORTED = "unsupported"
    ERROR = "error"
    CRASHED = "crashed"
    OUT_OF_MEMORY = "out_of_memory"

    @property
    def is_failure(self) -> bool:
        """Whether it makes the command exit with status 1, and is run again on resuming."""
        return self in _FAILURES

    @property
    def is_complete(self) -> bool:
        """Whether the run came to its end in time, with a finite answer."""
        return self in _COMPLETE


_FAILURES = frozenset({Status.ERROR, Status.CRASHED, Status.OUT_OF_MEMORY})
_COMPLETE = frozenset({Status.SOLVED, Status.FINISHED})
