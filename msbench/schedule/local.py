"""`cluster=local`: a Dask cluster on this machine, with TLS, on loopback only."""

import logging
import sys
import tempfile
from collections.abc import Iterator

import dask
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT
from distributed.utils import silence_logging_cmgr

from msbench.plan.trials import Trial
from msbench.plugins.sources import Closure
from msbench.schedule.dispatch import dispatch
from msbench.schedule.finished import Finished
from msbench.schedule.process import Context

# Unless given an address, Dask's HTTP servers listen on every interface, whatever `host` says.
_LOOPBACK = "127.0.0.1:0"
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
    # A suspended laptop has lost no worker.
    "distributed.scheduler.worker-ttl": None,
}


def run_local(
    trials: list[Trial], files: dict[str, Closure], workers: int
) -> Iterator[list[Finished]]:
    """Workers only supervise, so they are threads of this process; solvers run in their children.

    That starts faster than worker processes, and does not import the user's script again.
    """
    context = Context(sys.path, files, memory_share=MEMORY_LIMIT // workers)
    with (
        silence_logging_cmgr(logging.CRITICAL),  # Closing a busy cluster logs harmless errors.
        tempfile.TemporaryDirectory(prefix="msbench-") as scratch,
        dask.config.set(_SETTINGS | {"temporary-directory": scratch}),
        LocalCluster(
            n_workers=min(workers, len(trials)),
            threads_per_worker=1,
            processes=False,
            host="127.0.0.1",
            protocol="tls://",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": _LOOPBACK},
            worker_dashboard_address=_LOOPBACK,
            memory_limit=0,
            silence_logs=False,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield from dispatch(client, trials, context)
