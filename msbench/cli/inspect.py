"""`msbench status`, `show` and `debug`: look into a sweep, and into one trial."""

import json
import math
import pdb
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msbench.analysis import numbers
from msbench.cli import terminal
from msbench.cli.progress import describe
from msbench.config import experiment
from msbench.config.interpolation import escaped
from msbench.errors import InputError
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.plan.grid import Plan, make_plan
from msbench.store import frames, sweeps
from msbench.store.results import Results
from msbench.trial.monitor import Monitor

_FAILURES_SHOWN = 10


def status(out: Path) -> None:
    progress, running = sweeps.latest(out)
    state = "complete" if progress.done == progress.to_run else "stopped"
    if running:
        state = "running"
    started = datetime.fromtimestamp(progress.started).isoformat(" ", "seconds")
    elapsed = timedelta(seconds=round(progress.updated - progress.started))
    terminal.say(f"{state}: {progress.driver}, started {started}, active for {elapsed}", "bold")
    terminal.say(f"{progress.stored:,} trials were stored already. {describe(progress, running)}")
    if running:
        terminal.say(f"{numbers.count(progress.slots, 'trial')} can run at once.")
    elif state == "stopped":
        terminal.say("The same command resumes it.")
    failed = Results.open(out, statuses=[status for status in Status if status.is_failure])
    for trial in Results(out, failed.ids[-_FAILURES_SHOWN:]).records:
        cause = trial.message.partition("\n")[0]
        what = f"{trial.solver} on {trial.problem}, {trial.status}"
        terminal.say(f"trial {trial.number}: {what}: {cause}", "yellow")
    if failed.ids:
        terminal.say(
            f"{numbers.count(len(failed.ids), 'failure')}. See `msbench show {out} TRIAL`."
        )


def show(out: Path, number: int) -> None:
    trial = _one_trial(out, number)
    for name, value in frames.columns_of(trial).items():
        if value not in (None, "") and not (isinstance(value, float) and math.isnan(value)):
            terminal.say(f"{name}: {value}")
    texts = Results(out, (number,)).read_texts([trial])[number]
    for name, text in texts._asdict().items():
        if text:
            terminal.say(f"\n{name}", "bold")
            terminal.say(text)
    terminal.say(f"\n`msbench debug {out} {number}` runs it again under the debugger.")


class _Debugging(Monitor):
    def failed(self, error: BaseException) -> None:
        terminal.say(f"{type(error).__name__}: {error}", "red")
        pdb.post_mortem(error.__traceback__)


def debug(out: Path, number: int, overrides: list[str]) -> int:
    """Run a trial in this process, with today's code, and return the exit status."""
    from msbench.trial.runner import Runner

    (stored, plan), has_failed = planned_again(out, number, overrides), False
    for trial in plan.trials():
        if not overrides and trial.configuration.workload.id != stored.configuration.workload.id:
            text = "note: its data or its problem's code is not known to be what it was"
            terminal.say(text, "yellow", stderr=True)
        measured = Runner(_Debugging(), plan.registry.pickles).run(trial)
        scores = {key: value for key, value in measured.final._asdict().items() if key != "answer"}
        terminal.say(f"{measured.status}: {measured.message or json.dumps(scores)}")
        if trial.calls.solver.guest and measured.traceback:  # pdb cannot reach another process.
            terminal.say(measured.traceback)
        has_failed |= measured.status.is_failure
    return 1 if has_failed else 0


def planned_again(out: Path, number: int, overrides: list[str]) -> tuple[TrialRecord, Plan]:
    """Read a stored trial, and plan it again with today's code."""
    stored = _one_trial(out, number)
    config = escaped(_as_config(stored)) | experiment.parse_arguments(overrides)
    return stored, make_plan(experiment.read([], config))


def _one_trial(out: Path, number: int) -> TrialRecord:
    if found := Results(out, (number,)).records:
        return found[0]
    raise InputError(
        f"{out} has no trial {number}. The column `trial` of an export has the numbers."
    )


def _as_config(trial: TrialRecord) -> dict[str, Any]:
    """Give the config keys of a stored trial, with paths that hold from any folder."""
    config = trial.configuration.parameters
    config.pop("solver.knows", None)
    for choice in trial.configuration.choices.values():
        config.update(choice.paths)
    return config | {"seed": trial.seed, "plugins": list(trial.provenance.plugins)}
