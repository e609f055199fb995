"""Have Hydra compose the packaged config, its groups and a user's experiment file, once."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from msbench.errors import InputError, unknown

PACKAGED = Path(str(files("msbench_conf")))


def options(group: str) -> dict[str, str]:
    """The options of a packaged group, each with the comment that heads its file."""
    found = {}
    for path in sorted((PACKAGED / group).glob("*.yaml")):
        comments = (line for line in path.read_text().splitlines() if line.startswith("# "))
        found[path.stem] = next((line[2:] for line in comments if "@package" not in line), "")
    return found


def packaged(group: str, name: Any) -> dict[str, Any]:
    """The content of one option of a packaged group."""
    if not isinstance(name, str) or name not in options(group):
        raise unknown(group, str(name), options(group))
    return _plain(OmegaConf.load(PACKAGED / group / f"{name}.yaml"))


def base() -> dict[str, Any]:
    """The defaults, which any experiment builds on."""
    with _hydra(PACKAGED):
        return _plain(compose("config"))


@cache
def default_stop() -> dict[str, Any]:
    return _plain(OmegaConf.load(PACKAGED / "config.yaml"))["stop"]


def experiment_file(path: Path) -> dict[str, Any]:
    """A user's file. Its defaults list can name files beside it, and the packaged groups."""
    if not path.is_file():
        raise InputError(f"the experiment file {path} does not exist.")
    try:
        content = OmegaConf.load(path)
        if not OmegaConf.is_dict(content) or not content:
            raise InputError(f"{path} holds no keys. It should read like `problem: lasso`.")
        if "defaults" in content:
            with _hydra(path.resolve().parent):
                content = compose(path.name, ["hydra.searchpath=[pkg://msbench_conf]"])
        return _plain(content)
    except (HydraException, OmegaConfBaseException, YAMLError, OSError, UnicodeError) as error:
        raise InputError(
            f"cannot read {path}: {str(error).split('Config search path')[0]}"
        ) from None


def _plain(config: Any) -> dict[str, Any]:
    content: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return content


@contextmanager
def _hydra(folder: Path) -> Iterator[None]:
    """Hydra is global, and the caller may be a Hydra application. This restores its state."""
    previous = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(folder), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = previous
