"""Write the report: one HTML file that needs no network."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from msbench.analysis import numbers
from msbench.analysis.overview import Overview
from msbench.errors import InputError
from msbench.identity.cache_folder import cache_folder
from msbench.identity.hashing import digest, file_digest
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.reporting import cells, figures, headlines
from msbench.reporting.figures import Figure, Figures
from msbench.reporting.vega import Spec
from msbench.store.files import replacing

_HERE = Path(__file__).parent
_MAX_TABLE_ROWS, _MAX_FAILURES = 4000, 100
_TEXT_SHOWN = 3000


class _Failure(NamedTuple):
    """The trials that ended with one message: the first, their number, and what it printed."""

    trial: TrialRecord
    trials: int
    text: str


@dataclass(frozen=True)
class Report:
    """The page and the figures of some results."""

    overview: Overview

    def write_html(self) -> Path:
        """Write OUT/report.html, unless it shows these very results already."""
        path = self.overview.results.out / "report.html"
        first_line = f"<!doctype html><!-- {self._stamp()} -->\n"
        if path.is_file():
            with path.open(errors="replace") as file:
                if file.readline() == first_line:
                    return path
        with replacing(path) as partial:
            partial.write_text(first_line + self._html(), encoding="utf-8")
        return path

    def write_figures(self, folder: Path) -> int:
        """Write every figure as PDF, SVG and PNG, and return how many there are."""
        import vl_convert

        for name, spec in self.named_specs().items():
            with replacing(folder / f"{name}.svg") as partial:
                partial.write_text(svg := vl_convert.vegalite_to_svg(spec), encoding="utf-8")
            (folder / f"{name}.pdf").write_bytes(vl_convert.svg_to_pdf(svg))
            (folder / f"{name}.png").write_bytes(vl_convert.svg_to_png(svg, ppi=200))
        return len(self._all_figures)

    def named_specs(self) -> dict[str, Spec]:
        """Give the figures under distinct names that can be file names."""
        named: dict[str, Spec] = {}
        for figure in self._all_figures:
            name = re.sub(r"[^\w.=]+", "-", f"{figure.section} {figure.name}", flags=re.ASCII)[:150]
            named[f"{name}-{len(named)}" if name in named else name] = figure.spec
        return named

    @cached_property
    def _figures(self) -> Figures:
        return Figures(self.overview)

    @cached_property
    def _all_figures(self) -> list[Figure]:
        studies = self.overview.results.studies
        own = [figures.of_study(study.name, plot) for study in studies for plot in study.plots]
        return own + self._figures.all()

    def _stamp(self) -> str:
        """Hash all that the page shows, and the code that draws it."""
        results = self.overview.results
        asked = Counter((trial.configuration, trial.sweep.id) for trial in results.records)
        # The page names a sweep only if it shows several.
        has_several = len({sweep for _, sweep in asked}) > 1
        requests = [
            (c.label.overrides, c.conditions.ranking, sweep if has_several else "", number)
            for (c, sweep), number in asked.items()
        ]
        registry, used = results.registry, {c.conditions.ranking.name for c, _ in asked}
        plugins = [
            registry.fingerprint("ranking", name).code
            for name in sorted(used)
            if registry and name in registry.names("ranking")
        ]
        shown = results.ids, requests, results.studies, list(self.overview.unranked), plugins
        code = sorted([*_HERE.glob("*.*"), *_HERE.parent.glob("analysis/*.py")])
        return digest(repr(shown), *map(file_digest, code))

    def _html(self) -> str:
        from jinja2 import Environment, FileSystemLoader, StrictUndefined

        overview, trials = self.overview, self.overview.results.records
        sections: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for number, figure in enumerate(self._all_figures):
            sections[figure.section].append((number, figure.name))
        rows_so_far = accumulate(len(table.rows) for table in overview.tables)
        shown_tables = overview.tables[: sum(rows <= _MAX_TABLE_ROWS for rows in rows_so_far)]
        has_settings = [s for s in overview.summaries if any(e.settings > 1 for e in s.entries)]
        environment = Environment(
            loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined
        )
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return environment.get_template("report.html.jinja").render(
            name=overview.results.out.resolve().name,
            overview=overview,
            trials=trials,
            studies=overview.results.studies,
            sections=sections,
            specs=[figure.spec for figure in self._all_figures],
            figures=self._figures,
            tables=shown_tables,
            holds_out={
                t.is_seeded and len(t.rows[0].trials) > 1 for s in has_settings for t in s.tables
            },
            failures=self._failures(),
            machines=Counter(
                (
                    t.machine.host,
                    t.machine.cpu,
                    t.configuration.protocol.threads,
                    t.provenance.commit,
                )
                for t in trials
            ),
            libraries=self._libraries(),
            statuses=Counter(trial.status for trial in trials),
            disturbed=sum(trial.disturbed for trial in trials),
            scripts=_scripts() if self._all_figures else "",
            cells=cells,
            headlines=headlines,
            numbers=numbers,
            max_seeds=figures.MAX_SEEDS,
            max_failures=_MAX_FAILURES,
        )

    def _failures(self) -> list[_Failure]:
        results = self.overview.results
        groups: dict[tuple[str, ...], list[TrialRecord]] = defaultdict(list)
        for trial in results.records:
            if trial.message or trial.status is Status.TIMEOUT:
                groups[trial.status, trial.solver, trial.problem, trial.message].append(trial)
        worst = sorted(groups.values(), key=lambda g: (g[0].status is Status.UNSUPPORTED, -len(g)))
        kept = worst[:_MAX_FAILURES]
        texts = results.read_texts([group[0] for group in kept])
        shown = {
            n: "\n".join(text[-_TEXT_SHOWN:] for text in own).strip() for n, own in texts.items()
        }
        return [_Failure(group[0], len(group), shown[group[0].number]) for group in kept]

    def _libraries(self) -> dict[str, list[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for provenance in {trial.provenance for trial in self.overview.results.records}:
            for name, number in provenance.versions.items():
                found[name].add(number)
        return {name: sorted(found[name]) for name in sorted(found)}


def _scripts() -> str:
    """Give Vega's libraries as one script. Bundling takes over a second, so the result is kept."""
    path = cache_folder() / f"vega-{version('vl-convert-python')}.js"
    if os.access(path, os.R_OK):
        return path.read_text(encoding="utf-8")
    import vl_convert

    scripts = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(InputError), replacing(path) as partial:
        partial.write_text(scripts, encoding="utf-8")
    return scripts
