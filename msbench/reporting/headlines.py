"""A summary's result in words. Every sentence is true of the trials, and claims no more."""

import math

from msbench.analysis.numbers import count, digits
from msbench.analysis.summaries import Entry, Summary


def headline(summary: Summary) -> str:
    """Say who leads, by how much, how sure that is, and what the reader should know besides."""
    if not any(entry.successes for entry in summary.entries):
        return "No solver succeeded."
    return " ".join([_lead(summary), *_caveats(summary)])


def interval(entry: Entry) -> str:
    """Write the interval of an entry's ratio, or "" if it has none, or one without width."""
    low, high = digits(entry.ratio.low), digits(entry.ratio.high)
    return "" if low == high else f"{low} to {high}"


def has_several_seeds(entry: Entry) -> bool:
    return len({trial.seed for trial, _ in entry.scored}) > 1


def _lead(summary: Summary) -> str:
    leader, *others = summary.entries
    rivals = [entry for entry in others if entry.successes]
    if not rivals:
        alone = ", and no other solver on any of them" if others else ""
        return f"{leader.name} succeeded on {_successes(leader)}{alone}."
    second = rivals[0]
    is_repeated = has_several_seeds(leader) and has_several_seeds(second)
    tied = [entry.name for entry in rivals if not entry.is_behind]
    if is_repeated and tied and not math.isnan(second.ratio.value):
        return f"A tie: {leader.name} cannot be told from {', '.join(tied)}{_scope(summary)}."

    least_ratio = second.ratio.low if second.is_lower_bound and is_repeated else second.ratio.value
    if not least_ratio >= 1:
        return (
            f"{leader.name} is first. It succeeded on {_successes(leader)}, "
            f"and {second.name} on {_successes(second)}."
        )
    ranking = summary.ranking
    lead = f"{'at least ' if second.is_lower_bound else ''}{digits(second.ratio.value)}×"
    lead += " as fast as" if ranking.is_timed else f" lower in {ranking.quantity} than"
    if math.isnan(second.ratio.low):
        return f"{leader.name} was {lead} {second.name}, on one seed: too few to be sure."
    ends = interval(second)
    if summary.is_seeded:
        spread = f" (95% interval {ends})" if ends else ""
        return f"{leader.name} wins: {lead} {second.name}{spread}."
    spread = f" The repeats put that at {ends}, which says nothing of other data." if ends else ""
    return f"{leader.name} was {lead} {second.name}{_scope(summary)}.{spread}"


def _scope(summary: Summary) -> str:
    """Say that the seeds were only repeats, if they were."""
    if summary.is_seeded:
        return ""
    seeds = len({trial.seed for trial, _ in summary.entries[0].scored})
    instances = len({table.latest.instance for table in summary.tables})
    what = "one instance" if instances == 1 else f"each of {instances} instances"
    return f", in {count(seeds, 'repeat')} of {what}"


def _caveats(summary: Summary) -> list[str]:
    leader, *others = summary.entries
    caveats = []
    missed = len(leader.scored) - leader.successes
    if missed and any(entry.successes for entry in others):
        caveats.append(f"{leader.name} missed {count(missed, 'trial')}, which ratios leave out.")
    if short := [entry.name for entry in others if _missed_on_less(entry, leader)]:
        caveats.append(f"{', '.join(short)} missed under a smaller budget than {leader.name} had.")
    if disturbed := sum(t.disturbed for entry in summary.entries for t, _ in entry.scored):
        caveats.append(f"The machine disturbed {count(disturbed, 'trial')} of these.")
    return caveats


def _missed_on_less(entry: Entry, leader: Entry) -> bool:
    """Whether an entry missed a trial for which the leader had more time or more steps."""
    for k, own in entry.chosen.items():
        for seed, (trial, score) in own.items():
            if score == math.inf and (other := leader.chosen.get(k, {}).get(seed)):
                mine, theirs = trial.configuration.budget, other.trial.configuration.budget
                if mine.time < theirs.time or (mine.steps or math.inf) < (theirs.steps or math.inf):
                    return True
    return False


def _successes(entry: Entry) -> str:
    return f"{entry.successes} of {count(len(entry.scored), 'trial')}"
