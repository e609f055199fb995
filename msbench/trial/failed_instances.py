"""Remember the instances that could not be made, so that the next solver does not try again."""

from msbench.model.configuration import Budget
from msbench.model.measurement import Measurement
from msbench.model.trial import SeededId, Trial


class FailedInstances:
    """The measurements of the trials that ended while their instance was made."""

    def __init__(self) -> None:
        self._measurements: dict[tuple[SeededId, int, Budget], Measurement] = {}

    def note(self, trial: Trial, measurement: Measurement) -> None:
        if measurement.lacks_instance:
            self._measurements[_key(trial)] = measurement

    def find(self, trial: Trial) -> Measurement | None:
        """Give the measurement that this trial would end with, if its instance has failed."""
        return self._measurements.get(_key(trial)) if self._measurements else None


def _key(trial: Trial) -> tuple[SeededId, int, Budget]:
    # A plugin that takes no seed may still draw from the global generators, and fail by chance.
    return trial.instance, trial.seed, trial.budget
