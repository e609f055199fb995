"""`cluster=local`: a Dask cluster on this machine, with TLS, on loopback only."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from distributed.system import MEMORY_LIMIT

from msbench.config.settings import Local
from msbench.errors import InputError
from msbench.schedule.clusters.own import own_cluster
from msbench.schedule.dispatch import Pool
from msbench.schedule.process import Context
from msbench.schedule.provenance import cores


@contextmanager
def pool(settings: Local, context: Context, trials: int) -> Iterator[Pool]:
    """Workers only supervise, so they are threads of this process; solvers run in their children.

    That starts faster than worker processes, and does not import the user's script again.
    """
    if context.threads > cores():
        raise InputError(f"threads={context.threads}, but this process has {cores()} cores.")
    workers = settings.workers or cores() // context.threads
    never_lost = {"distributed.scheduler.worker-ttl": None}  # A suspended laptop has lost none.
    with own_cluster("127.0.0.1", min(workers, trials), never_lost) as (client, scratch):
        context = replace(
            context, path=sys.path, memory_share=MEMORY_LIMIT // workers, shelf=scratch
        )
        yield Pool(client, context, lambda: "", rations_cores=False)
