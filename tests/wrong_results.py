"""Make a study's results wrong in plausible ways, and see what its claims say of them."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

from msbench.analysis.claims import evaluate
from msbench.plugins.registry import Registry


@dataclass(frozen=True)
class Frames:
    """The part of `Results` that studies read."""

    trials: pd.DataFrame
    traces: pd.DataFrame


@cache
def _function(study):
    return Registry.load().get("study", study).function


def verdicts(study, results, words=""):
    """The verdicts of the claims whose text has these words. The study must not raise."""
    claims = evaluate(study, _function(study), results).claims
    assert "the study raises no error" not in claims[-1].text, claims[-1].text
    return {claim.verdict for claim in claims if words in claim.text}


def changed(results, rows, column, change):
    """Copy the results, with `change` applied to a column in the rows that match a query."""

    def apply(frame):
        if column not in frame:
            return frame
        return frame.assign(**{column: frame[column].mask(frame.eval(rows), change(frame[column]))})

    return Frames(apply(results.trials), apply(results.traces))


def with_timeout(results, trial):
    """Copy the results, with one trial out of time before its first checkpoint."""
    trials = changed(results, f"trial == {trial}", "status", lambda _: "timeout").trials
    return Frames(trials, results.traces[results.traces.trial != trial])
