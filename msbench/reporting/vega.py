"""Vega-Lite specifications, as plain dictionaries: one serves HTML, PDF, SVG, PNG and Altair."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from math import isfinite
from typing import Any

Spec = dict[str, Any]
#: Okabe and Ito's colours, which colour-blind readers tell apart, less their pale yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#222222", "#E69F00", "#56B4E9", "#8C6D31")
_DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [13, 4], [4, 6], [8, 2, 2, 2, 2, 2])
_MOST_BANDS = 6
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal",
        "gridColor": "#ececec", "domainColor": "#777", "tickColor": "#777",
    },
    "legend": {"labelFontSize": 12, "labelLimit": 330, "symbolLimit": 0, "symbolSize": 500},
    "title": {"fontSize": 13, "anchor": "start", "limit": 850, "offset": 10},
}  # fmt: skip
_POWER = "round(log(datum.value) / LN10)"
_SUPERSCRIPTS = "['⁰','¹','²','³','⁴','⁵','⁶','⁷','⁸','⁹']"
_POWER_LABEL = (
    f"'10' + ({_POWER} < 0 ? '⁻' : '') + (abs({_POWER}) > 9 ? "
    f"{_SUPERSCRIPTS}[floor(abs({_POWER}) / 10) % 10] : '') + {_SUPERSCRIPTS}[abs({_POWER}) % 10]"
)


class Palette:
    """A colour and a dash for each name, such that names that appear together differ."""

    def __init__(self, groups: Iterable[Iterable[str]]) -> None:
        neighbours: dict[str, set[str]] = defaultdict(set)
        for group in dict.fromkeys(map(tuple, groups)):
            for name in group:
                neighbours[name].update(group)
        self._styles: dict[str, int] = {}
        for place, name in enumerate(neighbours):
            taken = {self._styles.get(other) for other in neighbours[name]}
            # While colours last, no two solvers share one, even on different problems.
            first = place if len(neighbours) <= len(_COLOURS) else 0
            self._styles[name] = next(k for k in count(first) if k not in taken)

    def colour(self, name: str) -> str:
        return _COLOURS[self._styles[name] % len(_COLOURS)]

    def dash(self, name: str) -> list[int]:
        return _DASHES[self._styles[name] // len(_COLOURS) % len(_DASHES)]


@dataclass(frozen=True)
class Axis:
    title: str
    log: bool = False
    limits: tuple[float, float] | None = None
    #: A log axis ends here, if the values go lower.
    floor: float = 0.0

    def encoding(self, field: str, values: list[float]) -> Spec:
        scale: Spec = {"type": "log", "nice": False} if self.log else {"zero": False}
        axis: Spec = {"title": self.title, "tickCount": 6}
        low, high = self.limits or (min(values, default=1), max(values, default=1))
        low = max(low, min(self.floor, high / 10)) if self.log else low
        if self.limits or self.log:
            scale["domain"] = list(self.limits or (low / 1.15, high * 1.15))
        if self.log and high >= 100 * low:
            powers = [10.0**k for k in range(-99, 100) if low / 1.15 <= 10.0**k <= high * 1.15]
            axis |= {"values": powers[:: 1 + len(powers) // 9], "labelExpr": _POWER_LABEL}
        elif self.log:
            steps = (1, 2, 5) if high > 5 * low else (1, 1.2, 1.5, 2, 3, 4, 5, 7)
            ticks = (step * 10.0**k for k in range(-99, 100) for step in steps)
            axis |= {"values": [t for t in ticks if low / 1.15 <= t <= high * 1.15], "format": "~g"}
        return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}

    def shows(self, value: float) -> bool:
        return isfinite(value) and (value > 0 or not self.log)


@dataclass(frozen=True)
class Line:
    """One series. `band` has a lower and an upper value for each x."""

    name: str
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None
    #: A line of theory, drawn thin beside the series of the same name.
    reference: bool = False


def lines(
    title: str, series: list[Line], axes: tuple[Axis, Axis], palette: Palette, **mark: Any
) -> Spec:
    """Draw lines with bands. A click on the legend shows one alone; a shift-click adds others."""
    rows = [row for line in series if (row := _row(line, *axes))]
    names = list(dict.fromkeys(row["name"] for row in rows))
    xs = [value for row in rows for value in row["x"]]
    ys = [value for row in rows for key in ("y", "low", "high") for value in row[key]]
    x, y = axes[0].encoding("x", xs), axes[1].encoding("y", ys)
    legend = {"title": None, "symbolType": "stroke", "symbolStrokeWidth": 2.5, "symbolOpacity": 1}
    if len(names) > 16:
        legend |= {"orient": "bottom", "columns": 3, "labelLimit": 270, "labelFontSize": 11}

    def styled(values: Iterable[Any]) -> Spec:
        scale = {"domain": names, "range": list(values)}
        return {"field": "name", "type": "nominal", "scale": scale, "legend": legend}

    def opacity(picked: float, idle: float) -> Spec:
        chosen = {"param": "picked", "empty": False, "value": picked}
        return {"condition": [chosen, {"param": "picked", "value": idle}], "value": picked / 14}

    colour = styled(map(palette.colour, names))
    band = {"y": y | {"field": "low"}, "y2": {"field": "high"}, "color": colour}
    band["opacity"] = opacity(0.2, 0.14 if len(names) <= _MOST_BANDS else 0.0) | {"value": 0}
    tooltip = [{"field": "name", "title": "series"}, *(
        {"field": field, "type": "quantitative", "title": axis.title, "format": ".3~g"}
        for field, axis in zip("xy", axes, strict=True)
    )]  # fmt: skip
    measured, theory = [{"filter": "!datum.reference"}], [{"filter": "datum.reference"}]
    shared = {"clip": True, "interpolate": mark.get("interpolate", "linear")}
    layers: list[Spec] = [
        {"transform": measured, "mark": {"type": "area", **shared}, "encoding": band},
        {
            "transform": measured,
            "params": [
                {
                    "name": "picked",
                    "select": {"type": "point", "fields": ["name"]},
                    "bind": "legend",
                }
            ],
            "mark": {"type": "line", "strokeWidth": 2, **shared},
            "encoding": {
                "y": y,
                "color": colour,
                "strokeDash": styled(map(palette.dash, names)),
                "opacity": opacity(1, 1),
            },
        },
        {
            "transform": [{"filter": "!datum.reference" if mark.get("point") else "datum.alone"}],
            "mark": {"type": "circle", "size": 36, "clip": True},
            "encoding": {"y": y, "color": colour, "opacity": opacity(1, 1), "tooltip": tooltip},
        },
        {
            "transform": theory,
            "mark": {"type": "line", "strokeWidth": 1, "strokeDash": [3, 3], "clip": True},
            "encoding": {"y": y, "color": colour, "opacity": opacity(1, 1)},
        },
    ]
    body = {
        "transform": [{"flatten": ["x", "y", "low", "high"]}],
        "encoding": {"x": x},
        "layer": layers,
    }
    return _chart(title, rows, 320) | body


def intervals(
    title: str, points: Mapping[str, Sequence[float]], axis: Axis, palette: Palette
) -> Spec:
    """Draw a dot with a bar for each name, from its value and the ends of its interval."""
    rows: list[Spec] = [
        {
            "name": name,
            "x": value,
            "low": low if isfinite(low) else value,
            "high": high if isfinite(high) else value,
        }
        for name, (value, low, high) in points.items()
        if axis.shows(value)
    ]
    names = [row["name"] for row in rows]
    x = axis.encoding("x", [1.0, *(row[key] for row in rows for key in ("low", "high"))])
    scale = {"domain": names, "range": [palette.colour(name) for name in names]}
    encoding = {
        "y": {
            "field": "name",
            "type": "nominal",
            "sort": None,
            "axis": {"title": None, "ticks": False, "labelPadding": 8},
        },
        "color": {"field": "name", "type": "nominal", "scale": scale, "legend": None},
    }
    layers = [
        {
            "mark": {"type": "rule", "strokeWidth": 2},
            "encoding": {"x": x | {"field": "low"}, "x2": {"field": "high"}},
        },
        {"mark": {"type": "circle", "size": 80, "opacity": 1}, "encoding": {"x": x}},
    ]
    return _chart(title, rows, 24 * len(rows) + 6) | {"encoding": encoding, "layer": layers}


def _chart(title: str, rows: list[Spec], height: int) -> Spec:
    schema = "https://vega.github.io/schema/vega-lite/v6.json"
    size = {"width": 560, "height": height}
    return {"$schema": schema, "title": title, "data": {"values": rows}, "config": _CONFIG} | size


def _row(line: Line, x: Axis, y: Axis) -> Spec | None:
    low, high = line.band or (line.y, line.y)
    points = [
        p for p in zip(line.x, line.y, low, high, strict=True) if x.shows(p[0]) and y.shows(p[1])
    ]
    if not points:
        return None
    tidy = [
        [float(f"{v if k == 0 or y.shows(v) else p[1]:.4g}") for k, v in enumerate(p)]
        for p in points
    ]
    columns = dict(zip(("x", "y", "low", "high"), map(list, zip(*tidy, strict=True)), strict=True))
    return {"name": line.name, "reference": line.reference, "alone": len(points) == 1} | columns
