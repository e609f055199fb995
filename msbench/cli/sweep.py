"""`msbench run`."""

import signal
from dataclasses import asdict
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from msbench import api
from msbench.analysis import numbers
from msbench.cli import terminal
from msbench.cli.claims import print_claims, print_rates
from msbench.cli.progress import Display
from msbench.cli.table import print_messages, print_summary
from msbench.config import experiment
from msbench.plan.grid import Grid, Plan, make_plan
from msbench.plan.trials import Call
from msbench.reporting.page import Report
from msbench.store.results import Results
from msbench.trial.outcome import FAILURES


def sweep(arguments: list[str], dry_run: bool) -> int:
    """Run or describe a sweep, and return the exit status."""
    plan = make_plan(experiment.read(arguments, {}))
    for notice in api.notices(plan):
        terminal.say(f"warning: {notice}", "yellow", stderr=True)
    if dry_run:
        print(_resolved(plan), end="")
        print(f"# {numbers.count(len(plan.trials()), 'trial').replace(',', '')}")
        return 0
    out = plan.experiment.out
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that jobs are cancelled too.
    try:
        with Display() as display:
            results = api.execute(plan, display, display.notice)
    except KeyboardInterrupt:
        message = f"Interrupted. Finished trials are in {out}; the same command resumes."
        terminal.say(message, stderr=True)
        return 130
    report = Report(results)
    rows = report.rows
    study = plan.experiment.study
    claims = results.claim_rows()[study] if study else []
    if study:
        print_claims(claims)
    else:
        print_summary(report.contests)
    if plan.experiment.rates:
        print_rates(results.claim_rows()["rates"])
    print_messages(rows)
    stored = Results.open(results.out)
    (report if stored.ids == results.ids else Report(stored)).write_html()
    terminal.say(f"\nResults are in {out}, and their report is {out / 'report.html'}")
    failed = any(row["status"] in FAILURES for row in rows)
    if failed:
        terminal.say(f"`msbench show {out} NUMBER` has a trial's traceback and output.")
    return int(failed or any(claim["verdict"] == "FAILS" for claim in claims))


def _resolved(plan: Plan) -> str:
    """The plan as an experiment file, with every default written out."""
    chosen = plan.experiment
    config = {
        "blocks": [_block(grid) for grid in plan.grids],
        "cluster": asdict(chosen.cluster),
        "plugins": [str(path) for path in chosen.plugins],
        "rates": list(map(asdict, chosen.rates)),
        "study": chosen.study,
        "out": str(chosen.out),
    }
    plain = to_jsonable_python(config, fallback=repr)
    return yaml.safe_dump(plain, sort_keys=False, default_flow_style=None, width=100)


def _block(grid: Grid) -> dict[str, Any]:
    def entries(calls: list[Any]) -> list[dict[str, Any]]:
        return [_entry(call) for call in calls if call]

    stops = [asdict(stop) for stop in grid.stops]
    swept = {key: list(dict.fromkeys(stop[key] for stop in stops)) for key in stops[0]}
    consecutive = len(grid.seeds) > 3 and grid.seeds == list(range(len(grid.seeds)))
    return {
        "problem": entries(grid.problems),
        "data": entries(grid.data),
        "solver": entries(grid.solvers),
        "observer": entries([grid.observer]) or None,
        "seed": f"range({len(grid.seeds)})" if consecutive else grid.seeds,
        "stop": {key: values if len(values) > 1 else values[0] for key, values in swept.items()},
    } | asdict(grid.ranking)


def _entry(call: Call) -> dict[str, Any]:
    return {"name": call.name} | call.flat | call.located()
