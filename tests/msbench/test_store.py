import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import msbench
from msbench import InputError
from msbench.reporting.export import export
from support import ISTA, SMALL, inline, write

FILE = Path("results/results.sqlite")


def stored():
    return len(msbench.load("results", history=True).ids)


def test_only_what_is_missing_runs():
    first = inline(*SMALL, "solver=cd,fista")
    assert set(msbench.run(*SMALL, "solver=fista,cd").trials.trial) == set(first.trial)
    inline(*SMALL, "solver=cd", "seed=0,1", "problem.lam_ratio=0.1")
    assert stored() == 3
    inline(*SMALL, "solver=cd", "stop.tol=1e-3")
    assert stored() == 4


def test_the_key_leaves_out_a_plugins_path():
    for folder in ("here", "there"):
        inline(*SMALL, "solver=ista", plugins=write(f"{folder}/{folder}.py", ISTA))
    assert stored() == 1


def test_a_changed_data_file_runs_again_and_supersedes_the_old_row():
    for target in (2, 2, 3):
        write("d.csv", f"a,y\n1,{target}\n")
        inline("data=file", "data.path=d.csv", "problem.lam=1", "solver=cd")
    assert stored() == 2
    assert list(msbench.load("results").trials.objective) == [2.5]


def test_failures_run_again():
    @msbench.solver
    def flaky(problem):
        return problem.start() + float(Path("level").read_text())

    assert list(inline(*SMALL, solver=flaky).status) == ["error"]
    write("level", "0")
    assert list(inline(*SMALL, solver=flaky).status) == ["finished"]
    assert len(msbench.load("results").trials) == 1


@pytest.mark.parametrize("damage", ["newer", "foreign", "junk"])
def test_a_file_that_cannot_be_understood_is_left_alone(damage):
    inline(*SMALL, "solver=cd")
    with closing(sqlite3.connect(FILE)) as connection:
        connection.execute(f"PRAGMA {'user_version' if damage == 'newer' else 'application_id'}=99")
    if damage == "junk":
        FILE.write_bytes(b"junk" * 100)
    before = FILE.read_bytes()
    cause = {"newer": "newer msbench", "foreign": "not a results file", "junk": "not a database"}
    for use in (lambda: inline(*SMALL, "solver=fista"), lambda: msbench.load("results")):
        with pytest.raises(InputError, match=cause[damage]):
            use()
    assert FILE.read_bytes() == before


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_exports_lose_no_digit(suffix):
    @msbench.solver
    def odd(problem, restart: str = "=1+1"):
        raise msbench.Unsupported('a "quoted", text')

    results = msbench.run(*SMALL, "cluster=inline", "stop.tol=1e-12", solver=["fista", odd])
    readers = {
        "csv": lambda path: pd.read_csv(path, engine="pyarrow"),
        "parquet": pd.read_parquet,
        "json": lambda path: pd.DataFrame(json.loads(path.read_text(), parse_constant=pytest.fail)),
    }
    path = Path(f"new/out.{suffix}")
    export(results, path)
    table = readers[suffix](path)
    assert table.error[0] == results.trials.error[0]
    assert table.message[1] == 'a "quoted", text'
    assert table["solver.restart"][1] == ("'=1+1" if suffix == "csv" else "=1+1")
    assert {"problem.lam_ratio", "cpu_time", "peak_memory", "host", "cpu", "commit"} <= set(table)
    assert "numpy" in json.loads(table.versions[0])
    export(results, path, traces=True)
    traces = readers[suffix](path)
    assert list(traces.objective) == list(results.traces.objective)
    assert traces.objective.iloc[-1] == table.objective[0]
