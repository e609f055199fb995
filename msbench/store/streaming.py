"""Give the table of many trials in pieces, which all have the columns and types of the whole."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from pandas import DataFrame

from msbench.store.frames import columns_of
from msbench.store.results import Results

#: How many trials a piece has, in a table of trials and in a table of checkpoints.
TRIALS_IN_A_PIECE, TRACES_IN_A_PIECE = 20_000, 1000


class Pieces:
    """`Results.trials` or `Results.traces`, without all of it in memory at once."""

    def __init__(self, results: Results, traces: bool) -> None:
        self._results, self._traces = results, traces
        size = TRACES_IN_A_PIECE if traces else TRIALS_IN_A_PIECE
        self._chunks = [results.ids[k : k + size] for k in range(0, len(results.ids), size)]
        self._examples = self._find_examples() if len(self._chunks) > 1 else results.ids
        #: A few rows, among which each column has every type of value that it has in the whole.
        self.sample = self._frame(self._examples)
        #: How many rows have been given so far.
        self.rows = 0

    def __iter__(self) -> Iterator[DataFrame]:
        for chunk in self._chunks:
            piece = self.sample
            if len(self._chunks) > 1:  # With the examples, pandas infers the types of the whole.
                frame = self._frame(tuple(sorted({*self._examples, *chunk})))
                piece = frame[frame.trial.between(chunk[0], chunk[-1])]
            self.rows += len(piece)
            yield piece

    def _find_examples(self) -> tuple[int, ...]:
        """Find the first trial with each set of columns and types."""
        first: dict[Hashable, int] = {}
        for chunk in self._chunks:
            part = replace(self._results, ids=chunk)
            traces = part.read_traces(part.records) if self._traces else {}
            for trial in part.records:
                columns = columns_of(trial)
                metrics = frozenset(tuple(point.metrics) for point in traces.get(trial.number, ()))
                shape = tuple(columns), tuple(map(type, columns.values())), metrics
                first.setdefault(shape, trial.number)
        return tuple(sorted(first.values()))

    def _frame(self, numbers: tuple[int, ...]) -> DataFrame:
        part = replace(self._results, ids=numbers)
        return part.traces if self._traces else part.trials
