"""`msbench history`: time each commit of a range against one baseline, and file the ratios.

A ratio from a duel does not follow the machine's drift, so a step in it is a step in the code.
"""

import html
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os.path import isfile
from pathlib import Path

from msbench.analysis.regressions import Measured
from msbench.asv.names import unique_name
from msbench.asv.project import Project, benchmark
from msbench.errors import InputError
from msbench.gate import continuous, git
from msbench.gate.continuous import Question
from msbench.identity.hashing import digest
from msbench.model.duel import Aim
from msbench.model.identities import Label
from msbench.store.files import replacing
from msbench.store.parts import from_json, to_json

_PREFIX, _NOTES_FILE = "relative", "msbench.history"
#: The relative standard error at which a ratio is good enough.
_PRECISION = 0.01


@dataclass
class _Notes:
    """What has been filed in a project."""

    #: The commit that its ratios are against: the first that was ever filed.
    baseline: str = ""
    #: The requests for which each commit was measured.
    requests: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, project: Project) -> "_Notes":
        path = project.results / _NOTES_FILE
        return from_json(cls, path.read_text()) if path.exists() else cls()

    def save(self, project: Project) -> None:
        with replacing(project.results / _NOTES_FILE) as partial:
            partial.write_text(to_json(self))


def fill(
    project: Project,
    revisions: str,
    arguments: list[str],
    seconds: float,
    tell: Callable[[str], None],
) -> tuple[int, int]:
    """Measure the commits that lack these ratios. Say how many were filed, and how many failed."""
    aim = Aim(seconds, least_effect=0.05, alpha=0.05, precision=_PRECISION)
    question, root = Question(arguments, aim), project.repository.resolve()
    notes, request = _Notes.of(project), _request_id(arguments)
    filed = failed = 0
    for commit in _commits_in(root, revisions):
        if request in notes.requests.get(commit, ()):
            continue
        baseline = notes.baseline or commit
        subject = git.git(root, "log", "-1", "--format=%h %s", commit)
        try:
            rows = continuous.measure(root, baseline, commit, question).rows
        except InputError as error:
            failed += 1
            tell(f"skip  {subject}: {error}")
            continue
        _file(project, commit, baseline, rows)
        notes.baseline = baseline
        notes.requests.setdefault(commit, []).append(request)
        notes.save(project)
        filed += 1
        ratios = (f"{row.ratio.value:.3f}" if row.ratio else "-" for row in rows)
        tell(f"{' '.join(ratios)}  {subject}")
    return filed, failed


def _commits_in(root: Path, revisions: str) -> list[str]:
    """List one commit, or those of a range along first parents, with the oldest first."""
    if ".." not in revisions:
        return [git.commit_of(root, revisions)]
    options = "--first-parent", "--reverse", "--end-of-options"
    if commits := git.git(root, "rev-list", *options, revisions, "--").split():
        return commits
    raise InputError(f"{revisions} has no commits.")


def _request_id(arguments: list[str]) -> str:
    """Hash the overrides and the experiment file. Another request may have other benchmarks."""
    return digest(*(Path(word).read_bytes() if isfile(word) else word for word in arguments))


def _file(project: Project, commit: str, baseline: str, rows: Sequence[Measured]) -> None:
    listed = {}
    by_machine: dict[str, dict[str, float | None]] = defaultdict(dict)
    for row in rows:
        name = f"{_PREFIX}.{unique_name(Label(row.label, row.label, row.label))}"
        series = {
            "time": (f"× {baseline[:8]}", row.ratio.value if row.ratio else None),
            "steps": ("steps", row.steps[1] if row.ratio else None),
        }
        for measure, (unit, value) in series.items():
            full_name, title = f"{name}.{measure}", html.escape(f"{measure}: {row.label}")
            listed[full_name] = benchmark(full_name, title, row.label, unit)
            by_machine[row.machine][full_name] = value
    project.add_benchmarks(listed)
    for machine, values in by_machine.items():
        project.add_results(machine, commit, values)
