"""`msbench status`, `show` and `debug`: look into a sweep, and into one trial."""

import json
import pdb
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msbench.analysis import numbers
from msbench.cli import terminal
from msbench.cli.progress import describe
from msbench.config import experiment
from msbench.errors import InputError
from msbench.plan.grid import make_plan
from msbench.store import sweeps
from msbench.store.results import Results, Row
from msbench.trial.outcome import FAILURES
from msbench.trial.watch import Watch

_GROUPS = ("problem", "data", "solver", "observer", "stop")


def status(out: Path) -> None:
    progress, running = sweeps.latest(out)
    state = "running" if running else "complete" if progress.done == progress.to_run else "stopped"
    started = datetime.fromtimestamp(progress.started).isoformat(" ", "seconds")
    elapsed = timedelta(seconds=round(progress.updated - progress.started))
    terminal.say(f"{state}: {progress.driver}, started {started}, active for {elapsed}", "bold")
    terminal.say(f"{progress.stored:,} trials were stored already. {describe(progress, running)}")
    if running:
        terminal.say(f"{numbers.count(progress.slots, 'trial')} can run at once.")
    elif state == "stopped":
        terminal.say("The same command resumes it.")
    failed = Results.open(out, statuses=FAILURES)
    for row in Results(out, failed.ids[-10:]).rows():
        cause = row["message"].partition("\n")[0]
        terminal.say(
            f"trial {row['trial']}: {row['solver']} on {row['problem']}, {row['status']}: {cause}",
            "yellow",
        )
    if failed.ids:
        terminal.say(
            f"{numbers.count(len(failed.ids), 'failure')}. See `msbench show {out} TRIAL`."
        )


def show(out: Path, trial: int) -> None:
    results, row = _one(out, trial)
    for name, value in row.items():
        if value not in (None, ""):
            terminal.say(f"{name}: {value}")
    for name, text in zip(("traceback", "output"), results.texts()[trial], strict=True):
        if text:
            terminal.say(f"\n{name}", "bold")
            terminal.say(text)
    terminal.say(f"\n`msbench debug {out} {trial}` runs it again under the debugger.")


class _Debugging(Watch):
    def failed(self, error: BaseException) -> None:
        terminal.say(f"{type(error).__name__}: {error}", "red")
        pdb.post_mortem(error.__traceback__)


def debug(out: Path, trial: int, overrides: list[str]) -> int:
    """Run a trial in this process, with today's code. Nothing is stored."""
    from msbench.trial.runner import Runner

    results, row = _one(out, trial)
    config = _config(row) | results.origin(trial)
    given = experiment.parse_arguments(overrides)
    for again in make_plan(experiment.read([], config | given)).trials().values():
        outcome = Runner(_Debugging()).run(again)
        terminal.say(f"{outcome.status}: {outcome.message or json.dumps(outcome.final._asdict())}")
    return int(outcome.status in FAILURES)


def _one(out: Path, trial: int) -> tuple[Results, Row]:
    results = Results(out, (trial,))
    for row in results.rows():
        return results, row
    raise InputError(
        f"{out} has no trial {trial}. The column `trial` of an export has the numbers."
    )


def _config(row: Row) -> dict[str, Any]:
    chosen = {
        k: v for k, v in row.items() if k.partition(".")[0] in _GROUPS and k != "solver.knows"
    }
    return {key: value for key, value in chosen.items() if value is not None or "." in key} | {
        "seed": row["seed"]
    }
