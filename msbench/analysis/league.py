"""Rank solvers across problems by the geometric mean of paired ratios, with intervals."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from msbench.analysis.claims import Estimate
from msbench.analysis.ranking import Rule
from msbench.analysis.summary import Contest, Standing

#: A score for each instance: by contest, and then by seed.
Scores = dict[int, dict[int, float]]
#: Where scores are not times, a miss counts as this multiple of the problem's worst score.
_MISS_FACTOR = 10


@dataclass(frozen=True)
class Entry:
    """A solver in a league."""

    solver: str
    #: Its geometric-mean score over the leader's, on the instances that both took.
    ratio: Estimate
    instances: int
    misses: int
    unsupported: int
    #: The most settings that it had on one problem.
    settings: int

    @property
    def tied(self) -> bool:
        """Whether the data cannot tell it from the leader."""
        return not self.ratio.low > 1


@dataclass(frozen=True)
class League:
    """Problems that share a ranking rule and their solvers."""

    title: str
    rule: Rule
    contests: list[Contest]
    entries: list[Entry]
    #: With misses as infinite, after each solver's setting was chosen.
    scores: dict[str, Scores]
    #: The solvers that took none of the problems.
    absent: list[str]


def leagues(contests: list[Contest]) -> list[League]:
    """One for each kind of problem. Kinds that the same solvers ran on are merged."""
    kinds: dict[tuple, list[Contest]] = defaultdict(list)
    for contest in filter(_has_ratios, contests):
        row = contest.standings[0].rows[0]
        kinds[row["problem"], contest.rule, row["cpu"]].append(contest)
    merged: dict[tuple, list[tuple[str, list[Contest]]]] = defaultdict(list)
    for (name, rule, cpu), members in kinds.items():
        solvers = frozenset(s.rows[0]["solver"] for c in members for s in c.standings if s.scores)
        merged[rule, cpu, solvers].append((name, members))
    several_cpus = len({cpu for _, cpu, _ in merged}) > 1
    return [
        _league(
            ", ".join(name for name, _ in parts) + f" ({cpu})" * several_cpus,
            rule,
            [contest for _, members in parts for contest in members],
        )
        for (rule, cpu, _), parts in merged.items()
    ]


def paired_ratio(first: Scores, second: Scores) -> Estimate:
    """The geometric mean of first / second, in which each problem has the same weight.

    The interval resamples whole seeds, since problems that share a seed share their data.
    """
    logs = [
        {seed: math.log(own[seed] / second[k][seed]) for seed in own.keys() & second[k].keys()}
        for k, own in first.items()
        if k in second
    ]
    logs = [problem for problem in logs if problem]
    if not logs:
        return Estimate(math.nan)
    means = [fmean(problem.values()) for problem in logs]
    seeds = sorted({seed for problem in logs for seed in problem})
    # Each seed's share of the mean, which allows problems to have different seeds.
    shares = dict.fromkeys(seeds, fmean(means))
    for problem, mean in zip(logs, means, strict=True):
        for seed, value in problem.items():
            shares[seed] += (value - mean) * len(seeds) / (len(problem) * len(logs))
    return Estimate.ratio(list(shares.values()))


def _has_ratios(contest: Contest) -> bool:
    """Negative scores have none. The problem's own table still ranks them."""
    return all(score >= 0 for standing in contest.standings for score in standing.scores.values())


def _league(title: str, rule: Rule, contests: list[Contest]) -> League:
    raw: dict[str, Scores] = defaultdict(dict)
    counted: dict[str, Scores] = defaultdict(dict)
    settings: dict[str, int] = defaultdict(int)
    unsupported: dict[str, int] = defaultdict(int)
    for k, contest in enumerate(contests):
        finite = _penalised(contest)
        variants: dict[str, list[Standing]] = defaultdict(list)
        for standing in contest.standings:
            variants[standing.rows[0]["solver"]].append(standing)
            unsupported[standing.rows[0]["solver"]] += standing.statuses["unsupported"]
        for name, standings in variants.items():
            if tried := [standing for standing in standings if standing.scores]:
                chosen = _held_out_choice(tried, finite)
                raw[name][k] = {seed: s.scores[seed] for seed, s in chosen.items()}
                counted[name][k] = {seed: finite[s.solver][seed] for seed, s in chosen.items()}
                settings[name] = max(settings[name], len(tried))

    best: Scores = defaultdict(dict)
    for own in counted.values():
        for k, problem in own.items():
            best[k] |= {seed: min(v, best[k].get(seed, math.inf)) for seed, v in problem.items()}
    leader = min(counted, key=lambda name: paired_ratio(counted[name], best).value, default="")
    entries = []
    for name, own in counted.items():
        scores = [score for problem in raw[name].values() for score in problem.values()]
        counts = len(scores), scores.count(math.inf), unsupported[name], settings[name]
        entries.append(Entry(name, paired_ratio(own, counted[leader]), *counts))
    entries.sort(key=lambda e: (e.solver != leader, math.isnan(e.ratio.value), e.ratio.value))
    return League(title, rule, contests, entries, raw, sorted(unsupported.keys() - raw.keys()))


def _penalised(contest: Contest) -> dict[str, dict[int, float]]:
    """Scores that have logarithms. A miss is never better than any success on its problem."""
    positive = [v for s in contest.standings for v in s.scores.values() if 0 < v < math.inf]
    floor, worst = min(positive, default=1.0), max(positive, default=1.0)
    limit = contest.standings[0].rows[0]["stop.time"]
    miss = max(limit, worst) if contest.rule.timed else _MISS_FACTOR * worst
    return {
        s.solver: {seed: miss if v == math.inf else max(v, floor) for seed, v in s.scores.items()}
        for s in contest.standings
    }


def _held_out_choice(
    variants: list[Standing], scores: dict[str, dict[int, float]]
) -> dict[int, Standing]:
    """Each half of the seeds is scored with the setting that did best on the other half."""
    seeds = sorted({seed for variant in variants for seed in variant.scores})
    chosen: dict[int, Standing] = {}
    for held, others in ((seeds[::2], seeds[1::2] or seeds), (seeds[1::2], seeds[::2])):

        def merit(variant: Standing, others: list[int] = others) -> tuple[int, float, str]:
            own = scores[variant.solver]
            logs = [math.log(own[seed]) for seed in others if seed in own]
            return -len(logs), sum(logs), variant.solver

        best = min(variants, key=merit)
        chosen |= {seed: best for seed in held if seed in best.scores}
    return chosen
