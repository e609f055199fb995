"""What each kind of Dask cluster gives the dispatcher."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msbench.sandbox.context import Context


@dataclass(frozen=True)
class OpenCluster:
    """A Dask client, and how to use its workers."""

    client: Any
    context: Context
    #: Called about once a second. It may replace workers, and says what an idle sweep waits for.
    maintain: Callable[[], str]
    #: Whether a worker's cores limit its slots, as well as its threads.
    rations_cores: bool
    #: Whether it may be adaptive, and start workers only for tasks that wait.
    may_scale: bool = False
