"""Write the report: one HTML file that needs no network."""

import json
import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs

from msbench.analysis import numbers
from msbench.analysis.league import League, leagues
from msbench.analysis.summary import Contest, summarise
from msbench.errors import InputError
from msbench.plugins.fingerprint import digest
from msbench.reporting import figures, verdicts
from msbench.reporting.figures import Figure, Figures
from msbench.store.files import replacing
from msbench.store.results import Results, Row

_HERE = Path(__file__).parent
_MAX_TABLE_ROWS, _MAX_FAILURES = 4000, 100


@dataclass
class Report:
    """Everything that is derived from some results, each part when it is first needed."""

    results: Results

    @cached_property
    def rows(self) -> list[Row]:
        return self.results.rows()

    @cached_property
    def contests(self) -> list[Contest]:
        return summarise(self.rows, self.results.trace_rows)

    @cached_property
    def leagues(self) -> list[League]:
        return leagues(self.contests)

    @cached_property
    def figures(self) -> list[Figure]:
        plots = self.results.plot_rows().items()
        own = [figures.of_study(study, plot) for study, found in plots for plot in found]
        return own + self._drawing.all()

    @cached_property
    def _drawing(self) -> Figures:
        return Figures(self.results, self.contests, self.leagues)

    def write_html(self) -> Path:
        """Write OUT/report.html, unless it shows these very results already."""
        path, studies = self.results.out / "report.html", self.results.claim_rows()
        sources = (
            p.read_bytes()
            for p in sorted([*_HERE.glob("*.*"), *_HERE.parent.glob("analysis/*.py")])
        )
        content = repr((self.results.ids, studies, self.results.rankings()))
        stamp = f"<!doctype html><!-- {digest(content, *sources)} -->\n"
        if path.is_file():
            with path.open(errors="replace") as file:
                if file.readline() == stamp:
                    return path
        with replacing(path) as partial:
            partial.write_text(stamp + self._html(studies), encoding="utf-8")
        return path

    def write_figures(self, folder: Path) -> int:
        """Every figure as PDF, SVG and PNG. Returns how many there are."""
        import vl_convert

        for name, spec in self.named_specs().items():
            with replacing(folder / f"{name}.svg") as partial:
                partial.write_text(svg := vl_convert.vegalite_to_svg(spec), encoding="utf-8")
            (folder / f"{name}.pdf").write_bytes(vl_convert.svg_to_pdf(svg))
            (folder / f"{name}.png").write_bytes(vl_convert.svg_to_png(svg, ppi=200))
        return len(self.figures)

    def named_specs(self) -> dict[str, dict[str, Any]]:
        """The figures under distinct names that can be file names."""
        named: dict[str, dict[str, Any]] = {}
        for figure in self.figures:
            name = re.sub(r"[^\w.=]+", "-", f"{figure.section} {figure.name}", flags=re.ASCII)[:150]
            named[name + f"-{len(named)}" * (name in named)] = figure.spec
        return named

    def _html(self, studies: dict[str, list[Row]]) -> str:
        from jinja2 import Environment, FileSystemLoader, StrictUndefined

        sections: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for number, figure in enumerate(self.figures):
            sections[figure.section].append((number, figure.name))
        rows_so_far = 0
        tables = [
            c
            for c in self.contests
            if (rows_so_far := rows_so_far + len(c.standings)) <= _MAX_TABLE_ROWS
        ]
        environment = Environment(
            loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined
        )
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return environment.get_template("report.html.jinja").render(
            report=self,
            name=self.results.out.resolve().name,
            studies=studies,
            sections=sections,
            specs=[figure.spec for figure in self.figures],
            drawing=self._drawing,
            tables=tables,
            failures=self._failures(),
            machines=Counter((r["host"], r["cpu"], r["threads"], r["commit"]) for r in self.rows),
            libraries=self._libraries(),
            statuses=Counter(row["status"] for row in self.rows),
            disturbed=sum(row["disturbed"] for row in self.rows),
            scripts=_scripts() if self.figures else "",
            verdicts=verdicts,
            numbers=numbers,
            max_seeds=figures.MAX_SEEDS,
            max_failures=_MAX_FAILURES,
        )

    def _failures(self) -> list[tuple[Row, int, str]]:
        """For each distinct message: its first trial, how many had it, and that trial's texts."""
        groups: dict[tuple, list[Row]] = defaultdict(list)
        for row in self.rows:
            if row["message"] or row["status"] == "timeout":
                groups[row["status"], row["solver"], row["problem"], row["message"]].append(row)
        worst = sorted(groups.values(), key=lambda g: (g[0]["status"] == "unsupported", -len(g)))
        kept = worst[:_MAX_FAILURES]
        texts = Results(self.results.out, tuple(group[0]["trial"] for group in kept)).texts()
        return [
            (g[0], len(g), "\n".join(t[-3000:] for t in texts[g[0]["trial"]]).strip()) for g in kept
        ]

    def _libraries(self) -> dict[str, list[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for text in {row["versions"] for row in self.rows}:
            for name, number in json.loads(text).items():
                found[name].add(number)
        return {name: sorted(found[name]) for name in sorted(found)}


def _scripts() -> str:
    """Vega's libraries in one script. Bundling them takes over a second, so the result is kept."""
    path = Path(platformdirs.user_cache_dir("msbench"), f"vega-{version('vl-convert-python')}.js")
    if os.access(path, os.R_OK):
        return path.read_text(encoding="utf-8")
    import vl_convert

    scripts = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(InputError), replacing(path) as partial:
        partial.write_text(scripts, encoding="utf-8")
    return scripts
