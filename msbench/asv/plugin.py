"""An asv plugin, with which `asv publish` draws all that was filed, in pages that work offline."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msbench.asv import offline
from msbench.asv.project import OWN_LIST, REFS, Project
from msbench.environments.folders import BuildFailed
from msbench.errors import InputError
from msbench.gate.git import commit_of, git


def setup() -> None:
    """Wrap the command, since asv has no hook that runs before it."""
    from asv.commands.publish import Publish
    from asv.console import log

    publish = Publish.run

    def prepare_and_publish(conf: Any, *arguments: Any, **options: Any) -> Any:
        project = Project(Path(conf.repo), Path(conf.results_dir), has_plugin=True)
        if (project.results / OWN_LIST).exists():
            project.add_benchmarks({})
        if project.repository.is_dir():
            conf.branches = _branches(project.repository, conf.branches)
        result = publish(conf, *arguments, **options)
        try:
            offline.localise(Path(conf.html_dir))
        except BuildFailed as error:
            log.warning(
                f"The pages will need a network, since their libraries were not fetched: {error}"
            )
        return result

    Publish.run = staticmethod(prepare_and_publish)


def _branches(repository: Path, configured: list[str | None]) -> list[str]:
    """List the branches that still exist, and one for each line of filed commits beside those."""
    branches = []
    for branch in configured:
        with suppress(InputError):
            commit_of(repository, branch or "HEAD")
            branches.append(branch or "HEAD")

    def commits_of(branch: str) -> list[str]:
        return git(repository, "rev-list", "--first-parent", branch, "--").split()

    drawn = {commit for branch in branches for commit in commits_of(branch)}
    listed = git(repository, "for-each-ref", "--format=%(objectname) %(refname:short)", REFS)
    names = dict(line.split() for line in listed.splitlines())
    for commit in git(repository, "rev-list", "--topo-order", f"--glob={REFS}").split():
        if commit in names and commit not in drawn:
            branches.append(names[commit])
            drawn.update(commits_of(commit))
    return branches
