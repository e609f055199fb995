"""`msbench run`."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from msbench import driver
from msbench.analysis import numbers
from msbench.analysis.overview import Overview
from msbench.bulk import collector_paused
from msbench.cli import terminal
from msbench.cli.claims import print_claims, print_rates
from msbench.cli.progress import Display
from msbench.cli.tables import print_messages, print_tables
from msbench.config import experiment
from msbench.config.interpolation import escaped
from msbench.model.call import Call
from msbench.plan.grid import Grid, Plan, make_plan
from msbench.reporting.page import Report
from msbench.schedule.signals import treat_all_as_ctrl_c
from msbench.store.results import Results


def sweep(arguments: list[str], dry_run: bool) -> int:
    """Run or describe a sweep, and return the exit status."""
    plan = make_plan(experiment.read(arguments, {}), builds=not dry_run)
    for notice in driver.notices(plan):
        terminal.say(f"warning: {notice}", "yellow", stderr=True)
    if dry_run:
        print(_resolved(plan), end="")
        print(f"# {numbers.count(len(plan.trials()), 'trial').replace(',', '')}")
        return 0
    out = plan.experiment.out
    treat_all_as_ctrl_c()
    try:
        with Display() as display:
            results = driver.execute(plan, display, display.notice)
    except KeyboardInterrupt:
        message = f"Interrupted. Finished trials are in {out}; the same command resumes."
        with suppress(OSError):  # After a hang-up, the terminal is gone.
            terminal.say(message, stderr=True)
        return 130
    with collector_paused():
        return _conclude(plan, results)


def _conclude(plan: Plan, results: Results) -> int:
    """Print a sweep's tables, write its folder's report, and return the exit status."""
    overview, out, study = Overview(results), plan.experiment.out, plan.experiment.study
    claims = {found.name: found.claims for found in results.studies}
    if study:
        print_claims(claims[study])
    else:
        print_tables(overview.tables)
    if plan.experiment.rates:
        print_rates(claims["rates"])
    print_messages(results.records)
    in_folder = replace(Results.open(results.out), registry=plan.registry)
    Report(overview if in_folder.ids == results.ids else Overview(in_folder)).write_html()
    terminal.say(f"\nResults are in {out}, and their report is {out / 'report.html'}")

    has_failures = any(status.is_failure for status in {t.status for t in results.records})
    if has_failures:
        terminal.say(f"`msbench show {out} NUMBER` has a trial's traceback and output.")
    has_false_claims = any(claim.verdict == "FAILS" for claim in claims.get(study or "", []))
    return 1 if has_failures or has_false_claims else 0


def _resolved(plan: Plan) -> str:
    """Write the plan as an experiment file, with every default written out."""
    chosen = plan.experiment
    config = {
        "blocks": [_block(grid) for grid in plan.grids],
        "cluster": asdict(chosen.cluster),
        "plugins": [str(path) for path in chosen.plugins],
        "rates": list(map(asdict, chosen.rates)),
        "study": chosen.study,
        "rerun": chosen.rerun,
        "save_answers": chosen.save_answers,
        "out": str(chosen.out),
    }
    plain = escaped(to_jsonable_python(config, fallback=repr))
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
    } | asdict(grid.rank)


def _entry(call: Call) -> dict[str, Any]:
    return {"name": call.name} | call.all_arguments() | call.file_arguments()
