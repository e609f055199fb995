"""A study's claims and plots, as they are stored once the study has been evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["holds", "undecided", "FAILS", "does not reproduce", "not run", "reported"]
Points = list[tuple[float, float]]


@dataclass(frozen=True)
class ClaimRecord:
    """A claim, with what was measured and the verdict. `low` to `high` is the accepted range."""

    text: str
    measured: float
    low: float
    high: float
    published: str
    disputed: bool
    interval: tuple[float, float]
    verdict: Verdict


@dataclass(frozen=True)
class PlotRecord:
    """A study's own figure. `x` and `y` are the titles of the axes."""

    title: str
    x: str
    y: str
    series: Mapping[str, Points]
    theory: Mapping[str, Points]
    log_x: bool
    log_y: bool


@dataclass(frozen=True)
class StudyRecord:
    """All that one study found. The slopes of the key `rates` are stored as a study too."""

    name: str
    claims: list[ClaimRecord]
    plots: list[PlotRecord]
