"""A trial as it is planned: all that a worker needs to run it."""

from collections.abc import Iterator
from typing import NamedTuple

from msbench.model.call import Call, File
from msbench.model.configuration import Budget, Configuration
from msbench.model.duel import Duel
from msbench.model.guest import Part
from msbench.model.identities import Protocol

#: The id of a workload or of a data source's call, with the seed if that draws from it.
SeededId = tuple[str, int | None]


class Calls(NamedTuple):
    """The plugins that a trial runs. A problem that makes its own data has no `data`."""

    problem: Call
    data: Call | None
    solver: Call
    observer: Call | None
    duel: Duel | None = None
    #: Whether the solver's last answer is to come back with its scores.
    keeps_answer: bool = False

    def chosen(self) -> Iterator[Call]:
        """Yield the plugins that the user chose, with their parts."""
        for call in (self.problem, self.data, self.solver, self.observer):
            if call is not None:
                yield from call.with_parts()

    def with_references(self) -> Iterator[Call]:
        """Yield every plugin that the trial may run."""
        yield from self.chosen()
        for other in (*self.problem.references, *([self.duel.base] if self.duel else [])):
            yield from other.with_parts()

    def environment_parts(self) -> set[Part]:
        """Every part of an environment that the trial may use."""
        guests = (call.guest for call in self.with_references())
        return {part for guest in guests if guest for part in guest.environment.parts}

    def files(self) -> set[File]:
        """Every file that the trial may read."""
        calls = self.with_references()
        return {file for call in calls for files in call.files.values() for file in files}


class Trial(NamedTuple):
    """One variant on one instance, under one protocol, with one seed."""

    configuration: Configuration
    calls: Calls
    seed: int

    @property
    def protocol(self) -> Protocol:
        return self.configuration.conditions.protocol

    @property
    def budget(self) -> Budget:
        return self.configuration.conditions.budget

    @property
    def instance(self) -> SeededId:
        """Trials for which this is equal can share one built instance."""
        workload = self.configuration.workload
        return workload.id, self.seed if workload.takes_seed else None
