"""An export in many pieces is the same file as an export in one."""

from pathlib import Path

import pandas as pd
import pytest

import msbench
from msbench.reporting.export import export
from msbench.store import streaming
from support import SMALL, inline, write

PLUGINS = """
    from msbench import solver

    @solver
    def counts(problem, level: int = 1, flag: bool = True):
        return problem.start()

    @solver
    def names(problem, level: str = "=high", whole: int = 3):
        raise ValueError("no")
"""


@pytest.mark.parametrize("traces", [False, True])
def test_pieces_keep_the_columns_and_types_of_the_whole(monkeypatch, traces):
    write("mine.py", PLUGINS)
    inline(*SMALL, "plugins=[mine.py]", "solver=counts,cd", "seed=range(5)")
    inline("data=iris,wine", "data.split=0.3", "problem=softmax", "solver=lbfgs")
    inline(*SMALL, "plugins=[mine.py]", "solver=names", "seed=range(5)")
    results, suffixes = msbench.load("results"), (".csv", ".json", ".parquet")
    whole = [export(results, Path(f"whole{suffix}"), traces) for suffix in suffixes]
    monkeypatch.setattr(streaming, "TRIALS_IN_A_PIECE", 3)
    monkeypatch.setattr(streaming, "TRACES_IN_A_PIECE", 3)
    assert [export(results, Path(f"pieces{suffix}"), traces) for suffix in suffixes] == whole
    assert whole[0] == len(results.traces if traces else results.trials)
    for suffix in (".csv", ".json"):
        assert Path(f"pieces{suffix}").read_text() == Path(f"whole{suffix}").read_text()
    pd.testing.assert_frame_equal(*map(pd.read_parquet, ("pieces.parquet", "whole.parquet")))
