"""The commands. Each imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from msbench.errors import InputError

if TYPE_CHECKING:
    from msbench.store.results import Results

app = typer.Typer(
    help="Benchmark optimization solvers, with certified scores and a fair clock.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


Out = Annotated[Path, Argument(metavar="OUT", help="The results folder.")]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="A file with a ranking that the trials use."),
]
Experiment = Annotated[
    list[str] | None,
    Argument(
        metavar="[EXPERIMENT.yaml] [KEY=VALUE]...",
        help="An experiment file, and overrides in Hydra's grammar.",
    ),
]
Alpha = Annotated[float, Option(min=1e-9, max=1, help="The chance of any false alarm.")]
DuelSeconds = Annotated[float, Option(min=0, help="The time budget of each configuration.")]
LeastSlowdown = Annotated[
    float, Option(min=0, help="The relative slowdown that is to be found or ruled out.")
]
JsonFile = Annotated[Path | None, Option(metavar="FILE", help="Also write the result as JSON.")]
MarkdownFile = Annotated[
    Path | None, Option(metavar="FILE", help="Also write it for a comment or a job's summary.")
]
AsvConfig = Annotated[Path, Option(help="asv's config, made if absent.")]
Overrides = Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...")]
TrialNumber = Annotated[
    int, Argument(metavar="TRIAL", min=1, max=2**62, help="The trial's number.")
]


@app.command()
def run(
    arguments: Experiment = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the resolved config and the number of trials.")
    ] = False,
    multirun: Annotated[
        bool, Option("--multirun", "-m", help="Changes nothing: every run is a sweep.")
    ] = False,
) -> None:
    """Run a sweep, or what is missing of it.

    \b
    msbench run
    msbench run problem=lasso problem.lam_ratio=0.1,0.01 solver=cd,fista 'seed=range(5)'
    msbench run problem=svm data=file data.path=a9a solver=dual_cd,sklearn out=results/svm
    """
    from msbench.cli.sweep import sweep

    raise typer.Exit(sweep(arguments or [], dry_run))


@app.command("list")
def list_plugins(
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[KIND] [plugins=[FILE.py]]",
            help="Such as solver, problem, data, ranking, study or experiment; default: all.",
        ),
    ] = None,
) -> None:
    """Show the plugins, with their parameters and defaults."""
    from msbench.cli import listing

    listing.show(arguments or [])


@app.command()
def new(
    name: Annotated[str, Argument(metavar="NAME")],
    kind: Annotated[
        Literal["solver", "numba", "c", "r", "julia", "problem", "data", "package", "benchmarks"],
        Option(),
    ] = "solver",
) -> None:
    """Write a plugin that works as it stands: NAME.py, or a package in the folder NAME.

    The kind `benchmarks` adds a regression gate to the library in the working folder.
    """
    from msbench.cli.authoring import write_new

    write_new(name, kind)


@app.command()
def check(files: Annotated[list[Path], Argument(metavar="PLUGIN.py...")]) -> None:
    """Test plugins on small problems with known answers, and exit with status 1 on a fault."""
    from msbench.cli.authoring import report_findings

    raise typer.Exit(report_findings(files))


@app.command()
def environments(
    remove: Annotated[
        list[str] | None, Option(metavar="NAME", help="Remove this one, or all for `all`.")
    ] = None,
) -> None:
    """List or remove the environments that were built for solvers."""
    from msbench.cli import environments

    if remove:
        environments.remove(remove)
    else:
        environments.show()


@app.command()
def export(
    out: Out,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A .csv, .parquet, .json, .tex or .md file.")
    ],
    traces: Annotated[bool, Option("--traces", help="A row for each checkpoint.")] = False,
    history: Annotated[bool, Option("--history", help="Superseded trials too.")] = False,
    plugins: Plugins = None,
) -> None:
    """Write a row for each trial or, as .tex or .md, the summary table."""
    from msbench.reporting.export import export

    print(f"Wrote {export(_open(out, plugins, history), file, traces)} rows to {file}")


@app.command()
def report(
    out: Out,
    figures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write every figure as PDF, SVG and PNG.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Write OUT/report.html, which needs no network."""
    from msbench.analysis.overview import Overview
    from msbench.reporting.page import Report

    made = Report(Overview(_open(out, plugins)))
    print(made.write_html())
    if figures:
        print(f"Wrote {made.write_figures(figures)} figures to {figures}")


@app.command()
def compare(
    old: Annotated[Path, Argument(metavar="OLD_OUT")],
    new: Annotated[Path, Argument(metavar="NEW_OUT")],
    least_effect: Annotated[
        float | None,
        Option(min=0, help="Smaller relative changes pass. Default: 0.1, and 0.4 for times."),
    ] = None,
    alpha: Alpha = 0.05,
    json: JsonFile = None,
    markdown: MarkdownFile = None,
    plugins: Plugins = None,
) -> None:
    """Compare two sweeps, and exit with status 1 on a regression."""
    from msbench.analysis import regressions
    from msbench.analysis.lookup import Rankings
    from msbench.cli.compare import Files, report_changes

    before, after = _open(old, None), _open(new, plugins)
    rankings = Rankings(after.registry)
    found = regressions.compare(before.records, after.records, rankings, least_effect, alpha)
    raise typer.Exit(report_changes(found, Files(json, markdown)))


@app.command()
def continuous(
    base: Annotated[str, Argument(metavar="BASE", help="A git revision.")],
    head: Annotated[str, Argument(metavar="HEAD", help="Another, or . for the working tree.")],
    arguments: Experiment = None,
    seconds: DuelSeconds = 30,
    least_effect: LeastSlowdown = 0.05,
    alpha: Alpha = 0.05,
    json: JsonFile = None,
    markdown: MarkdownFile = None,
) -> None:
    """Run two revisions in turns, and exit with status 1 on a regression.

    \b
    msbench continuous main . benchmarks/experiment.yaml
    """
    from msbench.cli.compare import Files, interruptible, report_changes
    from msbench.gate import continuous, git
    from msbench.model.duel import Aim

    question = continuous.Question(arguments or [], Aim(seconds, least_effect, alpha))
    files = Files(json, markdown)
    with interruptible(), files.awaiting_verdict():
        found = continuous.measure(git.repository(), base, head, question)
    raise typer.Exit(report_changes(found, files))


@app.command()
def bisect(
    good: Annotated[str, Argument(metavar="GOOD", help="A git revision.")],
    bad: Annotated[str, Argument(metavar="BAD", help="A later one, which has a regression.")],
    arguments: Experiment = None,
    seconds: DuelSeconds = 30,
    least_effect: LeastSlowdown = 0.05,
    alpha: Alpha = 0.05,
) -> None:
    """Find the commit that brought a regression, and print its hash on the last line."""
    from msbench.cli.compare import find_culprit
    from msbench.gate.continuous import Question
    from msbench.model.duel import Aim

    question = Question(arguments or [], Aim(seconds, least_effect, alpha))
    raise typer.Exit(find_culprit(good, bad, question))


@app.command()
def asv(
    out: Out,
    config: AsvConfig = Path("asv.conf.json"),
    commit: Annotated[str | None, Option(help="Default: the one that the sweep ran at.")] = None,
    plugins: Plugins = None,
) -> None:
    """Add a sweep to asv's results, for `asv publish` to draw."""
    from msbench.analysis.numbers import count
    from msbench.asv.filing import file_sweep

    filed = file_sweep(_open(out, plugins), config, commit)
    for remark in filed.remarks:
        print(f"note: {remark}")
    number, revision = count(filed.configurations, "configuration"), filed.commit[:8]
    print(f"Filed {number} under commit {revision} in {filed.folder}")


@app.command()
def history(
    commits: Annotated[str, Argument(metavar="COMMITS", help="One, or a range such as v1..main.")],
    arguments: Experiment = None,
    seconds: DuelSeconds = 30,
    config: AsvConfig = Path("asv.conf.json"),
) -> None:
    """Time commits against a fixed baseline, and add them to asv's results."""
    from msbench.cli.compare import fill_history

    raise typer.Exit(fill_history(commits, arguments or [], seconds, config))


@app.command()
def status(out: Out) -> None:
    """Show how far a folder's sweep has got, and its failures."""
    from msbench.cli import inspect

    inspect.status(out)


@app.command()
def show(out: Out, trial: TrialNumber) -> None:
    """Show one trial, with its traceback and output."""
    from msbench.cli import inspect

    inspect.show(out, trial)


@app.command()
def debug(
    out: Out,
    trial: TrialNumber,
    overrides: Overrides = None,
) -> None:
    """Run one trial again in this process, and open pdb if it raises. Nothing is stored."""
    from msbench.cli import inspect

    raise typer.Exit(inspect.debug(out, trial, overrides or []))


@app.command()
def profile(
    out: Out,
    trial: TrialNumber,
    overrides: Overrides = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Also write cProfile's data, for a viewer.")
    ] = None,
) -> None:
    """Show where a trial's solver spends its time, in Python and in compiled code."""
    from msbench.cli import profiling

    profiling.profile(out, trial, overrides or [], save)


def _open(out: Path, plugins: list[Path] | None, history: bool = False) -> "Results":
    from msbench.store.results import Results

    return Results.open(out, history, plugins=plugins or ())


def main() -> None:
    try:
        app(prog_name="msbench")
    except InputError as error:
        print(f"msbench: {error}", file=sys.stderr)
        sys.exit(2)
