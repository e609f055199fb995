"""Start a run of a solver, with a private copy of the view and a clock of its own."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from msbench.errors import Unsupported
from msbench.model.call import Call
from msbench.model.duel import Course
from msbench.plugins.contract import PathScorer, arranged
from msbench.plugins.declare import Plugin
from msbench.trial.clock import Clock
from msbench.trial.decoys import decoy_of
from msbench.trial.guests import program_fields, python_fields
from msbench.trial.guests.process import Guests
from msbench.trial.guests.python_side import Task
from msbench.trial.guests.run import GuestRun
from msbench.trial.guests.wire import Kind, Message, as_field
from msbench.trial.instances import BuiltInstance
from msbench.trial.loader import Loader, seed_global_generators
from msbench.trial.monitor import Monitor
from msbench.trial.runs import LocalRun, Run
from msbench.trial.warm_started_run import WarmStartedRun


@dataclass(frozen=True)
class Launcher:
    """Starts one solver on one instance, as often as a trial needs."""

    solver: Call
    seed: int
    threads: int
    built: BuiltInstance
    loader: Loader
    guests: Guests
    monitor: Monitor
    #: How many bytes a Python guest allocates before its inputs, which moves those in its memory.
    padding: int = 0
    #: On a path: the steps to take at each point, and what the points before this one have spent.
    point_steps: tuple[int, ...] = ()
    earlier_seconds: float = 0.0

    @property
    def plugin(self) -> Plugin:
        return self.loader.plugin(self.solver)

    @property
    def layout(self) -> str | None:
        """The layout that the solver wants. Raises `Unsupported` if it does not take the view."""
        return self.plugin.layout_for(self.built.instance.view, self.solver.arguments)

    @property
    def guest_pid(self) -> int | None:
        """The id of the solver's own process, which is started if need be, or None."""
        return self.guests.get(self.solver, self.threads).pid if self.solver.guest else None

    @property
    def needs_warm_starts(self) -> bool:
        """Whether the instance is a path, which the solver can only take a point at a time."""
        view, scorer = self.built.instance.view, self.built.instance.scorer
        return isinstance(scorer, PathScorer) and not self.plugin.takes_whole(view)

    def at_point(self, index: int, start: Any) -> "Launcher":
        """Give the launcher for one point of a path, with this warm start."""
        return replace(self, built=self.built.at_point(index, start))

    def following(self, course: Course) -> "Launcher":
        """Give the launcher whose runs, with the course's setting, repeat it."""
        return replace(self.for_each_method()[course.method], point_steps=course.point_steps)

    def for_each_method(self) -> dict[str, "Launcher"]:
        """Give a launcher for each method that competes for the solver, or else this one for ""."""
        methods = self.plugin.methods_for(self.built.instance.view, self.solver.arguments)
        return {
            method: replace(self, solver=replace(self.solver, arguments=arguments))
            for method, arguments in methods.items()
        }

    def run(
        self, seconds: float, setting: Mapping[str, Any], on_decoy: bool = False
    ) -> AbstractContextManager[Run]:
        """Prepare a run with this time limit. `setting` has the parameter of a black box.

        Afterwards the solver forgets the run, unless that was on a decoy in place of the view.
        """
        clock = Clock(self.monitor, seconds, self.earlier_seconds)
        if not self.needs_warm_starts:
            return self._run_on(clock, setting, on_decoy)

        def open_point(index: int, start: Any) -> AbstractContextManager[Run]:
            return self.at_point(index, start)._run_on(clock, setting, on_decoy)

        shape = self.built.instance.scorer.shape
        return closing(WarmStartedRun(open_point, clock, shape, self.point_steps))

    @contextmanager
    def _run_on(self, clock: Clock, setting: Mapping[str, Any], on_decoy: bool) -> Iterator[Run]:
        knows, secrets = self.plugin.knows, self.built.instance.secrets
        if missing := set(knows) - secrets.keys():
            raise Unsupported(f"must be told {min(missing)}, which this problem does not tell")
        keywords = {**{name: secrets[name] for name in knows}, **setting}
        state = self.loader.state_of(self.solver)
        run = self._prepared(clock, keywords, on_decoy)
        try:
            yield run
        finally:
            # A generator's clean-up is off the run's clock, but has a limit too.
            self.monitor.clock_starts(0.0, clock.limit)
            try:
                run.close()
            finally:
                self.monitor.clock_stops()
                if on_decoy:
                    self.loader.keep_state()
                else:
                    state.restore()

    def _prepared(self, clock: Clock, keywords: dict[str, Any], on_decoy: bool) -> Run:
        guest, make_view = self.solver.guest, partial(self._view, on_decoy)
        if guest is None:
            view, solve = make_view(), self._function(keywords)
            return LocalRun(solve, view, clock, self.built.is_metered)
        process = self.guests.get(self.solver, self.threads)
        if guest.program is None:
            task = Task(self.solver, self.seed, make_view(), keywords, on_decoy)
            load = Message(
                Kind.LOAD, {"padding": as_field(bytes(self.padding)), **python_fields.encoded(task)}
            )
            return GuestRun(process, load, python_fields.decoded, clock, make_view)

        # The function that picks a program's inputs could compute, so it is on the clock.
        view, pick_inputs = make_view(), self._function(keywords)
        with clock.running():
            clock.resume()
            inputs = pick_inputs(view)
            clock.pause()
        load = Message(Kind.LOAD, program_fields.of_inputs(inputs), self.seed % 2**31)
        shape = self.built.instance.scorer.shape
        return GuestRun(
            process, load, lambda f: (program_fields.answer_in(f, shape), {}), clock, make_view
        )

    def _view(self, is_decoy: bool) -> Any:
        view = self.built.copy_in(self.layout)
        return arranged(decoy_of(view, self.built.instance.view), self.layout) if is_decoy else view

    def _function(self, keywords: dict[str, Any]) -> Any:
        seed_global_generators(self.seed)
        return partial(self.loader.bind(self.solver, self.seed), **keywords)
