"""`cluster=local`: a Dask cluster on this machine, with TLS, on loopback only."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from msbench.config.settings import Local
from msbench.errors import InputError
from msbench.identity.resources import cores
from msbench.sandbox.context import Context
from msbench.schedule.clusters.scheduler import start_scheduler
from msbench.schedule.open_cluster import OpenCluster


@contextmanager
def open_local(settings: Local, context: Context, trials: int) -> Iterator[OpenCluster]:
    """Start the cluster. Its one Dask worker only supervises, so it lives in this process.

    That starts faster than a worker process, and does not import the user's script again.
    """
    if context.threads > cores():
        raise InputError(f"threads={context.threads}, but this process has {cores()} cores.")
    workers = settings.workers or cores() // context.threads
    never_lost = {"distributed.scheduler.worker-ttl": None}  # A suspended laptop has lost none.
    threads = min(workers, trials) * context.threads
    with start_scheduler("127.0.0.1", threads, never_lost) as client:
        context = replace(context, import_path=sys.path, is_oversubscribed=threads > cores())
        yield OpenCluster(client, context, lambda: "", rations_cores=False)
