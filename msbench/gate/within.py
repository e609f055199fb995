"""Call a function in a new process, in which a revision's package stands for any installed one."""

import os
import pickle
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from msbench.environments import pypi
from msbench.environments.builder import Builder
from msbench.errors import InputError
from msbench.plan.checkout import Checkout
from msbench.schedule import signals

T = TypeVar("T")
#: The import path of the command's own process, which those below it have added to.
_FIRST_PATH = "MSBENCH_FIRST_PATH"
_CALL = """
import pickle, sys
path, call = pickle.load(open(sys.argv[1], "rb"))
sys.path[:] = path
from msbench.gate.within import answer
answer(call, sys.argv[1])
"""


def within(checkout: Checkout, function: Callable[..., T], *arguments: Any) -> T:
    """Give a function's result. Its bad input, or a package that does not build, is raised here."""
    first_path = os.environ.get(_FIRST_PATH) or os.pathsep.join(filter(None, sys.path))
    with tempfile.TemporaryDirectory(prefix="msbench-") as folder:
        path = first_path.split(os.pathsep)
        if checkout.packages:
            site = _built(checkout)
            # Only the package comes first. The harness keeps its own NumPy, and its own msbench.
            path = [str(_packages_alone(site, Path(folder))), *path, str(site)]
        exchange = Path(folder, "call")
        exchange.write_bytes(pickle.dumps((path, pickle.dumps((function, arguments)))))
        words = [sys.executable, "-P", "-c", _CALL, str(exchange)]
        if status := _wait_for(subprocess.Popen(words, env=os.environ | {_FIRST_PATH: first_path})):
            raise InputError(f"the process for {checkout.name} ended with status {status}.")
        result = pickle.loads(exchange.read_bytes())
    if isinstance(result, InputError):
        raise result
    return result


def answer(call: bytes, exchange: str) -> None:
    """Make the call that `within` has sent, in the new process."""
    function, arguments = pickle.loads(call)
    signals.treat_all_as_ctrl_c()
    try:
        result = function(*arguments)
    except InputError as error:
        result = error
    except KeyboardInterrupt:
        sys.exit(130)
    Path(exchange).write_bytes(pickle.dumps(result))


def _built(checkout: Checkout) -> Path:
    environment = Builder().environment(shlex.join(map(str, checkout.packages)), Path(), None)
    if environment.fault:
        raise InputError(f"{checkout.name} does not build.")
    return pypi.site_of(environment.parts[-1])


def _packages_alone(site: Path, folder: Path) -> Path:
    """Make a folder with links to the packages of `site` that were installed from folders."""
    (alone := folder / "site-packages").mkdir()
    for origin in site.glob("*.dist-info/direct_url.json"):
        if "dir_info" in origin.read_text():
            listed = origin.with_name("RECORD").read_text().splitlines()
            names = {line.partition(",")[0].partition("/")[0] for line in listed}
            for name in names - {"..", "bin", "__pycache__", "msbench"}:
                (alone / name).symlink_to(site / name)
    return alone


def _wait_for(process: subprocess.Popen) -> int:
    """Wait for a process. If this one is interrupted, the other first closes its cluster."""
    try:
        return process.wait()
    except KeyboardInterrupt:
        process.terminate()
        process.wait()
        raise
