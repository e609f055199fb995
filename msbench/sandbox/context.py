"""What a child needs to run any trial of one sweep."""

from dataclasses import dataclass

from msbench.identity.sources import Closure
from msbench.plugins.registry import Key


@dataclass(frozen=True)
class Context:
    """It travels to each worker once."""

    #: The plugins that a worker has not installed: files by their text, and others as pickles.
    files: dict[str, Closure]
    pickles: dict[Key, bytes]
    #: The versions of the libraries that the trials were planned with.
    versions: dict[str, str]
    #: The installed modules that every child needs, which the template imports for all of them.
    shared_modules: list[str]
    has_several_solvers: bool
    threads: int
    #: The path of the results folder, which names the sweep's jobs in a queue.
    out: str
    #: The worker chooses these, unless it is the driver's own machine: the import path, the memory
    #: that one supervisor's children may hold, and a folder for data sets.
    import_path: list[str] | None = None
    memory_share: int = 0
    data_folder: str | None = None
    #: Whether more trials run at once than there are cores, so that all of them are disturbed.
    is_oversubscribed: bool = False
