"""Find the commit that brought a regression, by the test of `msbench continuous`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msbench.analysis.regressions import Comparison, Kind
from msbench.errors import InputError
from msbench.gate import continuous, git
from msbench.gate.continuous import Question

#: A commit is judged by this share of the whole slowdown, so that lesser changes do not mislead.
_SHARE_OF_SLOWDOWN = 0.75


class Culprit(NamedTuple):
    """The first commit that is known to be bad, and any before it that could not be tested."""

    commit: str
    untested: list[str]


def bisect(
    root: Path, good: str, bad: str, question: Question, tell: Callable[[str], None]
) -> Culprit | None:
    """Test commits against `good`. Give None if `bad` itself shows no regression."""
    if git.WORKING_TREE in (good, bad):
        raise InputError("bisect takes two commits, and not the working tree. Use HEAD.")
    good, bad = git.commit_of(root, good), git.commit_of(root, bad)
    if good == bad or git.git(root, "merge-base", good, bad) != good:
        raise InputError("GOOD must be an ancestor of BAD.")
    whole = continuous.measure(root, good, bad, question)
    if not (sought := {(change.label, change.kind) for change in whole.regressions}):
        return None
    for change in whole.regressions:
        tell(f"Looking for: {change.kind}, {change.label} ({change.detail})")
    slowdowns = [row.ratio.value - 1 for row in whole.rows if row.ratio and row.verdict == "slower"]
    least_effect = max(question.aim.least_effect, _SHARE_OF_SLOWDOWN * min(slowdowns, default=0))
    aim, labels = question.aim._replace(least_effect=least_effect), {label for label, _ in sought}
    question = question._replace(aim=aim, only=frozenset(labels))

    known_good, skipped = [good], set()
    while True:
        # git lists first the commit that best halves those that are left.
        listed = git.git(root, "rev-list", "--bisect-all", bad, "--not", *known_good)
        left = [line.split()[0] for line in listed.splitlines() if not line.startswith(bad)]
        if (commit := next((commit for commit in left if commit not in skipped), None)) is None:
            return Culprit(bad, left)
        subject = git.git(root, "log", "-1", "--format=%h %s", commit)
        try:
            is_bad = _shows(continuous.measure(root, good, commit, question), sought, least_effect)
        except InputError as error:
            skipped.add(commit)
            tell(f"skip  {subject}: {error}")
            continue
        tell(f"{'bad ' if is_bad else 'good'}  {subject}")
        if is_bad:
            bad = commit
        else:
            known_good.append(commit)


def _shows(found: Comparison, sought: set[tuple[str, Kind]], least_effect: float) -> bool:
    """Whether a commit has the regression. One that is broken in another way cannot tell."""
    if any((change.label, change.kind) in sought for change in found.regressions):
        return True
    for change in found.regressions:
        if change.kind in ("no longer solved", "still failing"):
            raise InputError(f"{change.kind}, {change.detail}")
    return any(
        row.ratio and row.verdict == "undecided" and row.ratio.value > 1 + least_effect / 2
        for row in found.rows
        if (row.label, "slower") in sought
    )
