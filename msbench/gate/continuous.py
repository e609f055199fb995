"""Measure two revisions: each once with scoring, and then against each other in duels."""

import sys
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msbench.analysis import numbers, revisions
from msbench.analysis.lookup import Rankings
from msbench.analysis.regressions import Comparison
from msbench.analysis.revisions import Outcome
from msbench.config import experiment
from msbench.config.settings import Inline
from msbench.errors import InputError
from msbench.gate import git
from msbench.gate.sides import registry_of, sides_of
from msbench.gate.within import within
from msbench.model.configuration import Configuration
from msbench.model.duel import Aim, Course, Duel
from msbench.model.measurement import Measurement
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.model.trial import Trial
from msbench.plan.checkout import Checkout
from msbench.plan.grid import Plan, make_plan
from msbench.schedule.start import run_trials
from msbench.schedule.updates import Finished
from msbench.store.unstored import unstored_record
from msbench.trial.duel import ratio_of

#: Each pair of processes times this many seeds at most, and takes no more once a turn over them
#: has this share of the duel's seconds.
_MOST_SEEDS, _SHARE_FOR_A_TURN = 5, 0.02
#: The chance of a false alarm is shared among the configurations, and this many looks at each.
_LOOKS = 4


class Question(NamedTuple):
    """What the user asks about any two revisions."""

    #: An experiment file and overrides, as for `msbench run`.
    arguments: list[str]
    #: Its `alpha` is the chance of any false alarm.
    aim: Aim
    #: The labels of the configurations to measure, if not all.
    only: frozenset[str] | None = None


def measure(root: Path, base: str, head: str, question: Question) -> Comparison:
    """Compare two revisions of the repository in `root`."""
    with git.checked_out(root, base) as first, git.checked_out(root, head) as second:
        return within(second, _measure_here, first, second, question)


def _measure_here(base: Checkout, head: Checkout, question: Question) -> Comparison:
    asked = experiment.read(question.arguments, {})
    registry_of(head, asked.plugins)
    plan = make_plan(asked, checkout=head)
    if isinstance(plan.experiment.cluster, Inline):
        raise InputError("cluster=inline cannot hold two revisions. Use cluster.workers=1.")
    pairs, remarks = sides_of(plan, base)
    if question.only is not None:
        pairs = [pair for pair in pairs if pair[1].configuration.label.overrides in question.only]
    if not pairs:
        raise InputError("; ".join(["the revisions have no solver in common", *remarks[:3]]) + ".")

    _tell(f"Scoring {base.name} and {head.name}: {2 * len(pairs)} trials.")
    scored = _run(plan, [trial for pair in pairs for trial in pair])
    records = {trial: unstored_record(*finished) for trial, finished in scored.items()}
    by_configuration: dict[Configuration, list[tuple[Trial, Trial]]] = defaultdict(list)
    for pair in pairs:
        by_configuration[pair[1].configuration].append(pair)

    aim = question.aim._replace(alpha=question.aim.alpha / (_LOOKS * len(by_configuration)))
    duels = {c: _duel(own, scored, plan, aim) for c, own in by_configuration.items()}
    to_time = [duel for duel in duels.values() if duel]
    _tell(
        f"Timing {numbers.count(len(to_time), 'configuration')}, each for up to {aim.seconds:g} s."
    )
    timed = _run(plan, to_time)
    outcomes = []
    for configuration, own in by_configuration.items():
        duel, scores = duels[configuration], [(records[a], records[b]) for a, b in own]
        outcomes.append(_outcome(scores, timed[duel].measurement if duel else None, aim))
    found = revisions.compare(outcomes, Rankings(plan.registry), question.aim)
    return replace(found, remarks=[*remarks, *found.remarks])


def _outcome(
    pairs: list[tuple[TrialRecord, TrialRecord]], duel: Measurement | None, aim: Aim
) -> Outcome:
    if duel is None or duel.status is not Status.FINISHED:
        return Outcome(pairs, failure=duel.message if duel else "")
    return Outcome(pairs, ratio_of(duel, aim.alpha), duel.final.time)


def _duel(
    pairs: list[tuple[Trial, Trial]], scored: dict[Trial, Finished], plan: Plan, aim: Aim
) -> Trial | None:
    """Make the duel of one configuration, on the seeds where both sides came to the same end."""
    base, head = pairs[0]
    restart = plan.registry.get("solver", head.calls.solver.name).restart
    courses: dict[int, tuple[Course, Course]] = {}
    seconds = 0.0
    for pair in pairs:
        first, second = (scored[trial].measurement for trial in pair)
        have_one_end = first.status is second.status and first.status.is_complete
        has_room = len(courses) < _MOST_SEEDS and seconds < _SHARE_FOR_A_TURN * aim.seconds
        if have_one_end and (has_room or not courses):
            seconds += first.final.time + second.final.time
            courses[pair[1].seed] = (
                Course.of(first.trace, first.method, restart),
                Course.of(second.trace, second.method, restart),
            )
    if not courses:
        return None
    conditions = head.configuration.conditions  # A duel makes its own repeats.
    once = replace(conditions, protocol=replace(conditions.protocol, repeats=1))
    calls = head.calls._replace(observer=None, duel=Duel(base.calls.solver, courses, aim))
    return Trial(replace(head.configuration, conditions=once), calls, min(courses))


def _run(plan: Plan, trials: list[Trial]) -> dict[Trial, Finished]:
    finished: dict[Trial, Finished] = {}
    with closing(run_trials(plan, trials)) as updates:
        for update in updates:
            finished |= {item.trial: item for item in update.finished}
            for notice in update.notices:
                _tell(f"warning: {notice}")
            if update.error:
                raise update.error
    return finished


def _tell(text: str) -> None:
    print(text, file=sys.stderr)
