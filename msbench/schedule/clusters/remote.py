"""`cluster=remote`: a Dask cluster that someone else started."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from distributed import Client, Security
from distributed.utils import silence_logging_cmgr

from msbench.config.settings import Remote
from msbench.errors import InputError
from msbench.sandbox.context import Context
from msbench.schedule.open_cluster import OpenCluster

_CONNECT_SECONDS = 10


@contextmanager
def open_remote(settings: Remote, context: Context) -> Iterator[OpenCluster]:
    """Connect to the cluster. A client that the user passed in stays open afterwards."""
    with ExitStack() as cleanup:
        client = settings.client
        if client is None:
            cleanup.enter_context(silence_logging_cmgr(logging.CRITICAL))
            client = _connect(settings)
            cleanup.callback(_close, client)
        waiting = f"waiting for a worker to join {client.scheduler.address}"
        rations_cores = not settings.oversubscribe
        yield OpenCluster(client, context, lambda: waiting, rations_cores, may_scale=True)


class _Client(Client):
    def __del__(self) -> None:
        """Do nothing, since a client that never connected would wait, and print a traceback."""


def _connect(settings: Remote) -> Client:
    keys = settings.tls_ca_file, settings.tls_cert, settings.tls_key
    if bool(settings.address) == bool(settings.scheduler_file):
        raise InputError("cluster=remote needs one of cluster.address and cluster.scheduler_file.")
    if any(keys) and not all(keys[:2]):
        raise InputError("TLS needs cluster.tls_ca_file and cluster.tls_cert, and usually tls_key.")
    address = settings.address
    try:
        address = address or json.loads(Path(str(settings.scheduler_file)).read_text())["address"]
        ca, cert, key = (path and str(path) for path in keys)
        # With none given, Dask's own configuration may hold the keys.
        security = (
            Security(True, tls_ca_file=ca, tls_client_cert=cert, tls_client_key=key) if ca else None
        )
        return _Client(address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        cause = error.__cause__ or error
        raise InputError(
            f"cannot connect to {address or settings.scheduler_file}: {type(cause).__name__}: "
            f"{cause}. A tls:// scheduler needs cluster.tls_ca_file, tls_cert and tls_key."
        ) from None


def _close(client: Client) -> None:
    with suppress(Exception):  # The scheduler may be gone.
        client.close(timeout=5)
