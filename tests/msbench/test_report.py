"""The report in a real browser, and the files for papers."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import msbench
from msbench.reporting.export import export
from support import SMALL, command

NASTY = "</script><img src=x onerror=alert(1)> 50% a_b | \\input{x} {{ 7 * 7 }}"


@pytest.fixture
def visit():
    """Opens a report, and fails on any error, dialog or request."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    trouble = []
    with sync_playwright() as playwright:
        page = (
            playwright.chromium.launch(executable_path=chromium)
            .new_context(offline=True)
            .new_page()
        )
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))

        def open_report(results):
            page.goto(msbench.report(results).absolute().as_uri())
            expect(page.locator(".chart svg.marks")).to_have_count(page.locator(".chart").count())
            return page

        yield open_report
    assert not trouble


@msbench.solver
def quoted(problem, text: str = ""):
    if text == "raise":
        raise ValueError(NASTY)
    return problem.start()


def sweep(*arguments, **keywords):
    return msbench.run("cluster=inline", *arguments, **keywords)


def test_the_page_draws_picks_toggles_and_keeps_text_as_text(visit):
    solvers = ["cd", "fista", {"name": quoted, "text": ["raise", NASTY]}]
    page = visit(sweep(*SMALL, "problem.lam_ratio=0.5,0.1,0.02", "seed=range(3)", solver=solvers))
    headings = page.locator("h2").all_inner_texts()
    assert {
        "Convergence",
        "Performance profiles",
        "Runtime distributions",
        "Scaling",
        "Provenance",
    } <= set(headings)
    assert "lasso" in page.locator(".answer").inner_text()
    assert NASTY in page.locator("summary", has_text="ValueError").inner_text()
    assert page.locator("img").count() == 0

    picker = page.locator("select").first
    chart = picker.locator("xpath=following-sibling::div")
    picker.select_option(label="lasso lam_ratio=0.5 on gaussian, against steps")
    expect(chart.locator(".role-axis-title").first).to_have_text("steps")
    lines = chart.locator(".mark-line.role-mark path")
    chart.locator(".role-legend-label", has_text="fista").click(force=True)
    expect(lines.and_(page.locator("[opacity='1']"))).to_have_count(1)
    colours = page.locator(".mark-line.role-mark path[aria-label*='name: fista']").evaluate_all(
        "paths => paths.map(p => p.getAttribute('stroke'))"
    )
    assert len(colours) >= 4
    assert len(set(colours)) == 1


def test_fifty_configurations_are_told_apart(visit):
    page = visit(
        sweep(*SMALL, "solver=sgd", "solver.step_size=logspace(1e-4,1e-2,50)", "stop.steps=5")
    )
    paths = page.locator("select + .chart").first.locator(".mark-line.role-mark path")
    styles = paths.evaluate_all(
        "ps => ps.map(p => p.getAttribute('stroke') + p.getAttribute('stroke-dasharray'))"
    )
    assert len(set(styles)) == 50


def test_empty_single_and_failed_sweeps_are_sensible(visit):
    with pytest.raises(msbench.InputError):
        sweep("problem=svm", "data=iris", out="empty")
    assert "no trials" in visit(msbench.load("empty")).inner_text(".answer")
    assert "one seed" in visit(sweep(*SMALL, "solver=cd,fista", out="one")).inner_text(".answer")
    failed = sweep(*SMALL, "solver.text=raise", solver=quoted, out="failed")
    assert "No solver succeeded" in visit(failed).inner_text(".answer")


def test_figures_and_tables_for_papers():
    results = sweep(*SMALL, "solver=cd,fista", "seed=0,1")
    assert command("report", "results", "--figures", "figures").returncode == 0
    charts = msbench.charts(results)
    assert charts["ranking-lasso"].to_dict()["layer"]
    for suffix, start in ((".pdf", b"%PDF"), (".svg", b"<svg"), (".png", b"\x89PNG")):
        assert all(Path("figures", name + suffix).read_bytes().startswith(start) for name in charts)

    @msbench.solver
    def odd(problem):
        return problem.start()

    odd.__name__ = "a_b|50%"
    results = sweep(*SMALL, solver=["cd", odd])
    export(results, Path("t.tex"))
    export(results, Path("t.md"))
    assert r"lasso & a\_b\textbar{}50\% & $\geq$ " in Path("t.tex").read_text()
    assert r"| lasso | a\_b\|50% | ≥ " in Path("t.md").read_text()
