"""What a child needs to run any trial of one sweep."""

from dataclasses import dataclass

from msbench.identity.sources import Closure
from msbench.plugins.registry import Key


@dataclass(frozen=True)
class Context:
    """The plugins and the settings of one sweep, which are sent to each worker once."""

    #: The plugins that a worker has not installed: files by their text, and others as pickles.
    files: dict[str, Closure]
    pickles: dict[Key, bytes]
    #: The versions of the libraries that the trials were planned with.
    versions: dict[str, str]
    #: The installed modules that every child needs, which the template imports for all of them.
    shared_modules: list[str]
    #: Whether a template forks enough children to make it worth preparing numba for them.
    has_many_children: bool
    threads: int
    #: The path of the results folder, which names the sweep's jobs in a queue.
    out: str
    #: The driver's import path, if the worker is in its process.
    import_path: list[str] | None = None
    #: The worker sets these: the memory that one slot's children may hold, and a folder for data.
    memory_share: int = 0
    data_folder: str | None = None
    #: Whether more trials run at once than there are cores, so that all of them are disturbed.
    is_oversubscribed: bool = False
