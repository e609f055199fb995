"""A Dask scheduler in this process, with throw-away TLS keys and no open web page."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster
from distributed.utils import silence_logging_cmgr

# Unless given an address, Dask's HTTP servers listen on every interface, whatever `host` says.
LOOPBACK = "127.0.0.1:0"
_SETTINGS = {
    # Those servers have no TLS and no login, so they serve nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Dask's self-monitoring would share cores with timed solvers.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.work-stealing": False,
}


@contextmanager
def start_scheduler(
    host: str, workers: int, settings: dict[str, Any]
) -> Iterator[tuple[Client, str]]:
    """Yield a client and a scratch folder. The workers, if any, are threads of this process."""
    with (
        silence_logging_cmgr(logging.CRITICAL),  # Closing a busy cluster logs harmless errors.
        tempfile.TemporaryDirectory(prefix="msbench-") as scratch,
        dask.config.set(_SETTINGS | settings | {"temporary-directory": scratch}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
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
        yield client, scratch
