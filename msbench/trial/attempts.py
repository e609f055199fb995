"""Measure a trial again if the machine disturbed it, a bounded number of times."""

from dataclasses import replace

from msbench.model.measurement import Measurement

_MOST_ATTEMPTS = 3


class Attempts:
    """Collects the measurements of one trial, until one counts."""

    def __init__(self, may_repeat: bool = True) -> None:
        """Without `may_repeat` the first counts, as on a machine overloaded by choice."""
        self._most = _MOST_ATTEMPTS if may_repeat else 1
        self._made: list[Measurement] = []

    def settle(self, measurement: Measurement) -> Measurement | None:
        """Take a measurement, and give the one that counts, or None if another is needed.

        If all were disturbed, the least harmed counts, and it stays marked.
        """
        self._made.append(measurement)
        if measurement.disturbed and len(self._made) < self._most:
            return None
        if measurement.disturbed:
            measurement = min(self._made, key=lambda m: (not m.status.is_complete, m.final.time))
        if description := self._made[0].data_description:
            measurement = replace(measurement, data_description=description)
        return measurement
