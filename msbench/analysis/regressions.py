"""Compare two sweeps, trial by trial, for `msbench compare`."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import scipy

from msbench.analysis import sides
from msbench.analysis.lookup import Rankings
from msbench.analysis.sides import Series, Side
from msbench.errors import InputError
from msbench.model.configuration import Configuration
from msbench.model.record import TrialRecord
from msbench.model.status import Status
from msbench.plugins.ranking import Ranking
from msbench.trial.ratio import Ratio, Verdict

Kind = Literal[
    "slower", "faster", "more steps", "fewer steps", "worse", "better",
    "no longer solved", "now solved", "still failing", "missing", "more memory", "less accurate",
]  # fmt: skip
_IMPROVEMENTS = ("faster", "fewer steps", "better", "now solved")
#: For a column, the words for a rise and for a fall. Any other gets worse or better.
_WORDS: dict[str, tuple[Kind, Kind]] = {
    "time": ("slower", "faster"),
    "cpu_time": ("slower", "faster"),
    "steps": ("more steps", "fewer steps"),
}
_TRIM = 0.2
#: One or two seeds can show a changed count of steps, but no change in a noisy number.
_LEAST_SEEDS = 3
#: Changes below the first size pass. A machine's drift between two runs can explain the second.
_LEAST_EFFECT, _DRIFT = 0.1, 0.4


@dataclass(frozen=True)
class Change:
    label: str
    kind: Kind
    detail: str

    @property
    def is_regression(self) -> bool:
        return self.kind not in _IMPROVEMENTS


class Measured(NamedTuple):
    """One configuration of two revisions that were run together. Pairs have the base first."""

    label: str
    machine: str
    verdict: Verdict | Literal["not timed"]
    ratio: Ratio | None
    #: The base's time.
    seconds: float
    steps: tuple[float, float]
    peak_memory: tuple[float, float]
    error: tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    compared: int
    #: What could not be compared, and why.
    remarks: list[str]
    #: A row for each configuration, if the two versions were run together.
    rows: Sequence[Measured] = ()

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.is_regression]

    @property
    def regressions_first(self) -> list[Change]:
        return sorted(self.changes, key=lambda change: not change.is_regression)

    @property
    def undecided(self) -> list[Measured]:
        return [row for row in self.rows if row.verdict == "undecided"]


class _Pair(NamedTuple):
    old: TrialRecord
    new: TrialRecord


class _Match(NamedTuple):
    """One configuration on both sides, paired by seed."""

    label: str
    ranking: Ranking
    pairs: list[_Pair]


@dataclass(frozen=True)
class _Test:
    label: str
    column: str
    log_ratio: float
    p: float
    seeds: int
    least_effect: float

    @property
    def is_timed(self) -> bool:
        return self.column.startswith("time") or self.column == "cpu_time"

    @property
    def change(self) -> Change:
        rise, fall = _WORDS.get(self.column, ("worse", "better"))
        detail = f"{self.column} × {math.exp(self.log_ratio):.2f} over {self.seeds} seeds"
        return Change(self.label, rise if self.log_ratio > 0 else fall, detail)


def compare(
    old: list[TrialRecord],
    new: list[TrialRecord],
    rankings: Rankings,
    least_effect: float | None,
    alpha: float,
) -> Comparison:
    """Run paired tests, corrected by Holm's method. A change must also exceed `least_effect`.

    Without one, a change in time that the machine's drift could explain is only remarked on.
    """
    before, after = sides.side_of(old), sides.side_of(new)
    matches: dict[Series, _Match] = {}
    paired_before = set()
    same_request = sides.matched(before, after)
    other_budget = _matched_across_budgets(before, after, same_request, rankings)
    for series, earlier in (same_request | other_budget).items():
        if seeds := sorted(series.trials.keys() & earlier.trials.keys()):
            pairs = [_Pair(earlier.trials[seed], series.trials[seed]) for seed in seeds]
            ranking = rankings.get(series.any_trial.configuration.conditions.ranking)
            matches[series] = _Match(series.label.overrides, ranking, pairs)
            paired_before.add(earlier)
    only_before = [series for series in before.series if series not in paired_before]
    only_after = [series for series in after.series if series not in matches]
    remarks = list(_changed_data(only_before, only_after))
    if not matches:
        causes = ["the two folders have no configuration and seed in common", *remarks[:3]]
        raise InputError("; ".join(causes) + ".")

    comparable = []
    for match in matches.values():
        ranges = ((sides.certified_range(a), sides.certified_range(b)) for a, b in match.pairs)
        if any(sides.are_disjoint(*both) for both in ranges):
            remarks.append(sides.changed_problem(match.label))
        else:
            comparable.append(match)
    if not comparable:
        raise InputError("nothing can be compared: " + "; ".join(remarks[-3:]) + ".")

    changes = [change for match in comparable for change in _changed_endings(match)]
    changes += _missing(only_before, after.series)
    least = _LEAST_EFFECT if least_effect is None else least_effect
    for test in _significant([t for match in comparable for t in _tests(match, least)], alpha):
        if least_effect is None and test.is_timed and abs(test.log_ratio) < math.log1p(_DRIFT):
            remarks.append(
                f"{test.label} has {test.change.detail}, which drift between the two runs could "
                "explain. `msbench continuous` runs both versions together, and can tell"
            )
        else:
            changes.append(test.change)
    counts = {
        "of the configurations ran only in OLD": len(only_before),
        "of the configurations ran only in NEW": len(only_after),
        "of the configurations ran on different CPU models, so their times were not compared": sum(
            not _is_one_machine(match.pairs) for match in comparable
        ),
        "of the configurations had under three seeds, too few to compare times or scores": sum(
            len(match.pairs) < _LEAST_SEEDS for match in comparable
        ),
        "trials were left out, since later ones in their folder have other code or defaults": (
            before.outdated + after.outdated
        ),
        "of the trials were disturbed, so their times are in doubt": sum(
            trial.disturbed for match in comparable for pair in match.pairs for trial in pair
        ),
    }
    remarks += [f"{number} {what}" for what, number in counts.items() if number]
    return Comparison(changes, len(comparable), remarks)


def compare_without_times(
    old: list[TrialRecord], new: list[TrialRecord], rankings: Rankings, alpha: float
) -> list[Change]:
    """Find the changes in endings, steps and scores, among trials that are paired by position."""
    pairs: dict[Configuration, list[_Pair]] = defaultdict(list)
    for pair in map(_Pair, old, new):
        pairs[pair.new.configuration].append(pair)
    matches = [
        _Match(c.label.overrides, rankings.get(c.conditions.ranking), pairs[c]) for c in pairs
    ]
    tests = [test for match in matches for test in _tests(match, _LEAST_EFFECT)]
    repeatable = [test for test in tests if not test.is_timed and test.column != "peak_memory"]
    endings = [change for match in matches for change in _changed_endings(match)]
    return [*endings, *(test.change for test in _significant(repeatable, alpha))]


def _matched_across_budgets(
    before: Side, after: Side, matched: dict[Series, Series], rankings: Rankings
) -> dict[Series, Series]:
    """Pair what is left if only its budget differs, unless the score is what a budget bought."""

    def by_question(side: Side, taken: set[Series]) -> dict[Hashable, Series]:
        found: dict[Hashable, Series] = {}
        for series in sorted(side.series, key=lambda s: s.any_trial.configuration.budget.size):
            configuration = series.any_trial.configuration
            if series not in taken and not rankings.get(configuration.conditions.ranking).at_budget:
                labels = [choice.label.by_content for choice in configuration.choices.values()]
                found[*labels, *configuration.protocol.settings.items()] = series
        return found

    old, new = by_question(before, set(matched.values())), by_question(after, set(matched))
    return {series: old[question] for question, series in new.items() if question in old}


def _changed_data(only_before: list[Series], only_after: list[Series]) -> Iterator[str]:
    earlier = {series.label.plain: series.label.by_content for series in only_before}
    for series in only_after:
        if earlier.get(series.label.plain, series.label.by_content) != series.label.by_content:
            yield f"the data has changed in {series.label.overrides}"


def _missing(only_before: list[Series], after: list[Series]) -> Iterator[Change]:
    """Report each solver that NEW lacks altogether, or lacks on a workload that it does have."""

    def workload(series: Series) -> tuple[str, ...]:
        """Say what was asked for, apart from the solver."""
        configuration = series.any_trial.configuration
        others = [choice for kind, choice in configuration.choices.items() if kind != "solver"]
        settings = str(configuration.protocol.settings)
        return *(choice.label.by_content for choice in others), settings

    solvers = {series.any_trial.solver for series in after}
    workloads = {workload(series) for series in after}
    requests = {series.label.by_content for series in after}
    for series in only_before:
        was_run = any(t.status is not Status.UNSUPPORTED for t in series.trials.values())
        is_expected = series.any_trial.solver not in solvers or workload(series) in workloads
        if was_run and is_expected and series.label.by_content not in requests:
            yield Change(series.label.overrides, "missing", "it is in OLD, but not in NEW")


def _changed_endings(match: _Match) -> Iterator[Change]:
    def is_lost(first: TrialRecord, second: TrialRecord) -> bool:
        # A trial that only just made its time limit may miss it by chance.
        was_close = first.value("time") > second.configuration.budget.time / 1.5
        is_chance = second.status is Status.TIMEOUT and was_close
        return match.ranking.lost(first, second) and not is_chance

    total = len(match.pairs)
    if lost := Counter(str(new.status) for old, new in match.pairs if is_lost(old, new)):
        detail = f"{lost.total()} of {total} seeds: {', '.join(sorted(lost))}"
        yield Change(match.label, "no longer solved", detail)
    elif all(new.status.is_failure for _, new in match.pairs):
        cause = match.pairs[0].new.message.partition("\n")[0]
        yield Change(match.label, "still failing", f"{match.pairs[0].new.status}: {cause}")
    if gained := sum(is_lost(new, old) for old, new in match.pairs):
        yield Change(match.label, "now solved", f"{gained} of {total} seeds")


def _tests(match: _Match, least_effect: float) -> Iterator[_Test]:
    def is_usable(pair: _Pair) -> bool:
        """A timeout beside a success still shows that the trial took at least that long."""
        missed = [trial for trial in pair if not match.ranking.succeeded(trial)]
        return len(missed) < 2 and all(trial.status is Status.TIMEOUT for trial in missed)

    usable = [pair for pair in match.pairs if is_usable(pair)]
    for column, least in match.ranking.compared_columns(least_effect).items():
        if column != "steps" and len(usable) < _LEAST_SEEDS:
            continue
        if column.endswith("time") and not _is_one_machine(usable):
            continue
        values = [(old.value(column), new.value(column)) for old, new in usable]
        if logs := [math.log(b / a) for a, b in values if 0 < a < math.inf and 0 < b < math.inf]:
            yield _Test(match.label, column, *_trimmed_test(logs), len(logs), least)


def _is_one_machine(pairs: list[_Pair]) -> bool:
    return all(old.machine.id == new.machine.id for old, new in pairs)


def _trimmed_test(logs: list[float]) -> tuple[float, float]:
    """Give the 20% trimmed mean, and the p-value of Tukey and McLaughlin's test.

    A disturbed trial or two cannot move that mean. The test is one-sided, since only a regression
    raises an alarm.
    """
    x, cut = np.sort(logs), int(_TRIM * len(logs))
    kept = x[cut : len(x) - cut]
    mean, winsorised = float(kept.mean()), np.clip(x, kept[0], kept[-1])
    if np.ptp(kept) == 0:  # These are counts, which repeat exactly.
        return mean, 1.0 if mean == 0 else 0.0
    error = math.sqrt(len(x) * winsorised.var() / (len(kept) * (len(kept) - 1)))
    return mean, float(scipy.special.stdtr(len(kept) - 1, -abs(mean) / error))


def _significant(tests: list[_Test], alpha: float) -> Iterator[_Test]:
    # Numbers that did not move at all are no test, and would only dilute the others.
    ordered = sorted((test for test in tests if test.log_ratio), key=lambda test: test.p)
    for place, test in enumerate(ordered):
        if test.p > alpha / (len(ordered) - place):
            return
        if abs(test.log_ratio) > math.log1p(test.least_effect):
            yield test
