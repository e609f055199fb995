"""The commands that set versions against each other: compare, continuous, bisect and history."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich import box
from rich.table import Column, Table
from rich.text import Text

from msbench.analysis import numbers
from msbench.analysis.regressions import Comparison
from msbench.cli import terminal
from msbench.errors import InputError
from msbench.reporting import verdicts
from msbench.schedule.signals import treat_all_as_ctrl_c

if TYPE_CHECKING:
    from msbench.gate.continuous import Question


class Files(NamedTuple):
    """Where else a comparison is written."""

    json: Path | None
    markdown: Path | None

    def write(self, json: str, markdown: str) -> None:
        for path, text in ((self.json, json), (self.markdown, markdown)):
            try:
                if path:
                    path.write_text(text, encoding="utf-8")
            except OSError as error:
                raise InputError(f"cannot write {path}: {error.strerror}.") from None

    @contextmanager
    def awaiting_verdict(self) -> Iterator[None]:
        """Have the files say why there is no verdict. A bad path thus shows before the work."""
        self.write(*verdicts.no_verdict("The comparison has not finished."))
        try:
            yield
        except InputError as error:
            self.write(*verdicts.no_verdict(str(error)))
            raise


def report_changes(found: Comparison, files: Files) -> int:
    """Print and write a comparison, and return the exit status."""
    if found.rows:
        label, *others = verdicts.HEADER
        columns = Column(label, overflow="fold"), *(Column(name, no_wrap=True) for name in others)
        table = Table(
            *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), header_style="dim"
        )
        common, rows = verdicts.table(found.rows)
        for cells in rows:
            table.add_row(*map(Text, cells))
        terminal.say(common, "bold")
        terminal.console().print(table, "")
    for change in found.regressions_first:
        style = "red" if change.is_regression else "green"
        terminal.say(f"{change.kind:<17}{change.label}  ({change.detail})", style)
    for note in verdicts.notes(found):
        terminal.say(f"note: {note}", "yellow")
    terminal.say(verdicts.headline(found), "bold")
    files.write(verdicts.json(found), verdicts.markdown(found))
    return 1 if found.regressions else 0


def find_culprit(good: str, bad: str, question: "Question") -> int:
    """Bisect, print the first bad commit, and return the exit status."""
    from msbench.gate import bisection, git

    with interruptible():
        root = git.repository()
        culprit = bisection.bisect(root, good, bad, question, terminal.say)
    if culprit is None:
        terminal.say(f"{bad} shows no regression against {good}, so there is nothing to find.")
        return 1
    for commit in culprit.untested:
        terminal.say(f"note: it may also be {commit}, which could not be tested", "yellow")
    subject = git.git(root, "log", "-1", "--format=%s", culprit.commit)
    terminal.say(f"The first bad commit is: {subject}\n{culprit.commit}")
    return 0


def fill_history(commits: str, arguments: list[str], seconds: float, config: Path) -> int:
    """File the commits of a range, and return the exit status, which is 1 if all of them failed."""
    from msbench.asv import history
    from msbench.asv.project import Project

    project = Project.open(config)
    with interruptible():
        filed, failed = history.fill(project, commits, arguments, seconds, terminal.say)
    for remark in project.remarks:
        terminal.say(f"note: {remark}", "yellow")
    terminal.say(f"Filed {numbers.count(filed, 'commit')} in {project.results}")
    return 1 if failed and not filed else 0


@contextmanager
def interruptible() -> Iterator[None]:
    """Have every ending signal act as Ctrl-C does, so that the copies of revisions are removed."""
    treat_all_as_ctrl_c()
    try:
        yield
    except KeyboardInterrupt:
        raise SystemExit(130) from None
