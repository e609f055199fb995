"""A Dask scheduler in this process, with throw-away TLS keys and no open web page."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster
from distributed.utils import silence_logging_cmgr

from msbench.identity.resources import allow_many_open_files

# Unless given an address, Dask's HTTP servers listen on every interface, whatever `host` says.
LOOPBACK = "127.0.0.1:0"
#: Dask's configuration for every worker that msbench starts.
WORKER_SETTINGS = {
    # Those servers have no TLS and no login, so they serve nothing.
    "distributed.worker.http.routes": [],
    # Dask's self-monitoring would share cores with timed solvers.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
_SETTINGS = WORKER_SETTINGS | {
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
    # The scheduler would keep this many of the workers' reports, after passing them on.
    "distributed.admin.low-level-log-length": 1,
}


def worker_environment() -> dict[str, str]:
    """Give `WORKER_SETTINGS` as the environment variables that Dask reads."""
    return {
        "DASK_" + key.upper().replace(".", "__").replace("-", "_"): str(value)
        for key, value in WORKER_SETTINGS.items()
    }


@contextmanager
def start_scheduler(host: str, threads: int, settings: dict[str, Any]) -> Iterator[Client]:
    """Yield its client. Unless `threads` is zero, this process gets a worker with that many."""
    allow_many_open_files()
    with (
        silence_logging_cmgr(logging.CRITICAL),  # Closing a busy cluster logs harmless errors.
        tempfile.TemporaryDirectory(prefix="msbench-") as scratch,
        dask.config.set(_SETTINGS | settings | {"temporary-directory": scratch}),
        LocalCluster(
            n_workers=1 if threads else 0,
            threads_per_worker=max(1, threads),
            processes=False,
            host=host,
            protocol="tls://",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": LOOPBACK},
            worker_dashboard_address=LOOPBACK,
            memory_limit=0,
            silence_logs=False,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
