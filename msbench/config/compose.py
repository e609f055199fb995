"""Have Hydra compose a config, and list the packaged groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from msbench.errors import unknown

PACKAGED = Path(str(files("msbench_conf")))


def options(group: str) -> dict[str, str]:
    """List the options of a packaged group, each with the comment that heads its file."""
    found = {}
    for path in sorted((PACKAGED / group).glob("*.yaml")):
        comments = (line for line in path.read_text().splitlines() if line.startswith("# "))
        found[path.stem] = next((line[2:] for line in comments if "@package" not in line), "")
    return found


def packaged(group: str, name: Any) -> dict[str, Any]:
    """Read one option of a packaged group."""
    if not isinstance(name, str) or name not in options(group):
        raise unknown(group, str(name), options(group))
    return _plain(OmegaConf.load(PACKAGED / group / f"{name}.yaml"))


def base() -> dict[str, Any]:
    """Compose the defaults, which any experiment builds on."""
    return composed(PACKAGED, "config", [])


@cache
def default_stop() -> dict[str, Any]:
    return _plain(OmegaConf.load(PACKAGED / "config.yaml"))["stop"]


def composed(folder: Path, name: str, overrides: list[str]) -> dict[str, Any]:
    """Compose a config in a folder."""
    with _hydra(folder):
        return _plain(compose(name, overrides))


def _plain(config: Any) -> dict[str, Any]:
    content: Any = OmegaConf.to_container(config)
    return content


@contextmanager
def _hydra(folder: Path) -> Iterator[None]:
    """Point Hydra at a folder, and then restore it, since the caller may be a Hydra application."""
    previous = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(folder), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = previous
