"""All that is derived from some results, each part when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

from msbench.analysis.lookup import MissingRanking, Rankings
from msbench.analysis.names import Names
from msbench.analysis.summaries import Summary, summarise
from msbench.analysis.tables import Table, tabulate
from msbench.model.configuration import RankingChoice
from msbench.store.results import Results


@dataclass(frozen=True)
class Overview:
    results: Results

    @cached_property
    def names(self) -> Names:
        return Names(self.results.records)

    @cached_property
    def rankings(self) -> Rankings:
        return Rankings(self.results.registry)

    @cached_property
    def unranked(self) -> dict[RankingChoice, MissingRanking]:
        """The rankings that cannot be loaded. Their trials are in no table."""
        missing = {}
        for conditions in {trial.configuration.conditions for trial in self.results.records}:
            try:
                self.rankings.get(conditions.ranking)
            except MissingRanking as error:
                missing[conditions.ranking] = error
        return missing

    @cached_property
    def tables(self) -> list[Table]:
        trials = self.results.records
        if self.unranked:
            trials = [t for t in trials if t.configuration.conditions.ranking not in self.unranked]
        return tabulate(trials, self.names, self.rankings, self.results.read_traces)

    @cached_property
    def summaries(self) -> list[Summary]:
        return summarise(self.tables, self.names)
