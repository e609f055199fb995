"""Wrap the functions of `worker` so that they are pickled by value.

The scheduler then need not have msbench, and a worker without it fails with a plain ImportError.
"""

from collections.abc import Callable
from typing import Any


def as_task(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function for `Client.submit`."""
    module, name = function.__module__, function.__name__

    def call(*arguments: Any) -> Any:
        from importlib import import_module

        return getattr(import_module(module), name)(*arguments)

    return call


def beside_tasks(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function for `Client.run`. It gets the worker first, and a thread of its own."""
    call = as_task(function)

    async def call_in_thread(*arguments: Any, dask_worker: Any) -> Any:
        from asyncio import to_thread

        return await to_thread(call, dask_worker, *arguments)

    return call_in_thread
