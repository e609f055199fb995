"""The store under other programs' locks, damage and signals."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import msbench
from clusters import assert_whole, gated_sweep, held, release
from msbench.errors import InputError
from msbench.store import database
from support import SMALL, wait_for, write

STORE, BACKLOG = Path("results/results.sqlite"), Path("results/backlog.jsonl")


@contextmanager
def read_lock():
    with closing(sqlite3.connect(STORE, timeout=60)) as reader:
        reader.execute("BEGIN")
        [stored] = reader.execute("SELECT count(*) FROM trials").fetchone()
        yield stored


def wait_until_it_waits(driver):
    assert any("waiting for another program to release" in line for line in driver.stderr)


def test_a_new_file_has_its_tables_as_soon_as_it_has_its_name():
    def create_many():
        for number in range(30):
            Path(str(number)).mkdir()
            with database.writing(Path(str(number))):
                pass

    with ThreadPoolExecutor(1) as thread:
        creating = thread.submit(create_many)
        for number in range(30):
            while not Path(str(number), "results.sqlite").exists() and not creating.done():
                pass
            assert msbench.load(str(number)).ids == ()


def test_a_reader_only_delays_the_sweep(processes):
    driver = processes.driver(*gated_sweep())
    held()
    with read_lock() as stored:
        release()
        wait_until_it_waits(driver)
        assert stored + len(BACKLOG.read_text().splitlines()) == 8
    assert driver.wait(60) == 0
    assert_whole()
    assert not BACKLOG.exists()


def test_a_driver_that_is_killed_while_a_reader_holds_it_up_loses_nothing(processes):
    driver = processes.driver(*gated_sweep())
    held()
    with read_lock():
        release()
        wait_until_it_waits(driver)
        driver.kill()
        driver.wait()
    lines = BACKLOG.read_text().splitlines()
    times = {json.loads(line)["measurement"]["trace"][-1][1] for line in lines}
    BACKLOG.write_text("\n".join([*lines, lines[0][:50]]))  # As if the kill came in mid-line.

    msbench.run(*SMALL, "solver=fista", "seed=0", "cluster=inline")
    assert BACKLOG.read_text().splitlines() == lines  # Another sweep leaves them be.
    resumed = msbench.run(*gated_sweep(), "cluster=inline")
    assert list(resumed.trials.status) == ["solved"] * 8
    assert times <= set(resumed.trials.time)
    assert len(msbench.load("results", history=True).ids) == 9
    assert not BACKLOG.exists()


@pytest.mark.parametrize("damage", ["cut short", "a page of noise", "no header"])
def test_a_damaged_file_is_named_and_never_written_to(damage):
    msbench.run(*SMALL, "solver=fista", "seed=range(20)", "cluster=inline")
    whole = STORE.read_bytes()
    damaged = {
        "cut short": whole[: len(whole) // 2],
        "a page of noise": whole[:-4096] + b"\xa5" * 4096,
        "no header": bytes(100) + whole[100:],
    }[damage]
    STORE.write_bytes(damaged)
    with pytest.raises(InputError, match="is damaged"):
        msbench.run(*SMALL, "solver=fista", "seed=99", "cluster=inline")
    assert STORE.read_bytes() == damaged


COUNTED = """
    import time
    from pathlib import Path
    from msbench import solver

    @solver
    def counted(problem, k: int = 0, folder: str = ""):
        Path(folder, f"started-{k}").touch()
        time.sleep(0.02)
        return problem.start()
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_every_finished_trial_and_leaves_no_files(processes, ending):
    write("counted.py", COUNTED)
    Path("tmp").mkdir()
    chosen = "plugins=[counted.py]", "solver=counted", "solver.k=range(5000)", "seed=0"
    arguments = (*SMALL, *chosen, f"solver.folder='{Path.cwd()}'", "cluster.workers=1")
    # Through the Python API, which sets no handlers of its own.
    program = "import msbench, sys; msbench.run(*sys.argv[1:])"
    environment = os.environ | {"TMPDIR": os.path.abspath("tmp")}
    driver = processes.start(sys.executable, "-c", program, *arguments, env=environment)
    wait_for(lambda: len(list(Path().glob("started-*"))) > 40)
    finished = len(list(Path().glob("started-*"))) - 1
    driver.send_signal(ending)
    assert driver.wait(60) == -ending
    assert len(msbench.load("results").ids) >= finished
    assert not os.listdir("tmp")


def test_a_sweep_under_nohup_ignores_a_hang_up(processes):
    words = sys.executable, "-m", "msbench", "run", *gated_sweep()
    driver = processes.start("nohup", *words, stdin=subprocess.DEVNULL)
    held()
    driver.send_signal(signal.SIGHUP)
    release()
    assert driver.wait(60) == 0
    assert_whole()
