"""Our lead over the best peer, among the trials of one workload."""

from typing import NamedTuple

import numpy as np

from msbench_problems.arrays import Array
from msbench_studies._select import Frame, column, combined, if_solved, paired

PEERS = (
    "adelie",
    "celer",
    "cvxpy",
    "cyanure",
    "glmnet",
    "lbfgsb",
    "liblinear",
    "rehline",
    "skglm",
    "sklearn",
)


class Lead(NamedTuple):
    """The best configuration of each side, and the logarithm of our lead on each seed."""

    ours: Frame
    peer: Frame
    logs: Array
    #: Both sides' names and times.
    text: str


def lead_in(trials: Frame) -> Lead | None:
    """Give our lead, or None if a side is absent. A seed that we miss has NaN."""
    is_peer = trials.solver.isin(PEERS)
    # A peer declines if it is not installed. If ours declines, that is a miss.
    ours, peers = trials[~is_peer], trials[is_peer & (trials.status != "unsupported")]
    if not len(ours) or not len(peers):
        return None
    (ours, our_name), (peer, peer_name) = _fastest(ours), _fastest(peers)
    peer_times, our_times = paired(
        combined(peer.seed, _least_seconds(peer), geometric_mean),
        combined(ours.seed, if_solved(ours, "time"), geometric_mean),
    )
    our_ms, peer_ms = 1e3 * geometric_mean(our_times), 1e3 * geometric_mean(peer_times)
    text = f"{our_name} {_rounded(our_ms)} ms, {peer_name} {_rounded(peer_ms)} ms"
    return Lead(ours, peer, np.log(peer_times / our_times), text)


def _least_seconds(peer: Frame) -> Array:
    """Return a lower bound on a peer's time. A miss counts as the time spent, not the limit.

    A peer that broke says nothing about our lead, and so has no time.
    """
    is_timed = peer.status.isin(("solved", "finished", "timeout"))
    return np.where(is_timed, column(peer, "time"), np.nan)


def _fastest(trials: Frame) -> tuple[Frame, str]:
    """The configuration with the least time. A miss counts as the time limit."""
    seconds = np.where(trials.status == "solved", trials.time, column(trials, "stop.time"))
    groups = (group for _, group in trials.assign(seconds=seconds).groupby("variant"))
    best = min(groups, key=lambda group: geometric_mean(group.seconds))
    return best, " ".join([best.solver.iloc[0], *best.method.dropna().mode()[:1]])


def geometric_mean(numbers: Array) -> float:
    return float(np.exp(np.mean(np.log(numbers))))


def _rounded(number: float) -> str:
    return f"{number:.0f}" if number >= 10 else f"{number:.2g}"
