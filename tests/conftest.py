import signal
from contextlib import closing

import pytest

from clusters import Processes

# A background job ignores SIGINT, and so would the drivers that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def processes():
    with closing(Processes()) as started:
        yield started
