from contextlib import closing

import pytest

from clusters import Processes


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def processes():
    with closing(Processes()) as started:
        yield started
