"""Numbers as people read them, alike in the terminal, the report and papers."""

import math
from collections import Counter

from msbench.model.study import ClaimRecord


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def digits(value: float) -> str:
    """Write a ratio to three digits."""
    if not math.isfinite(value):
        return "-"
    if value >= 1e7 or 0 < value < 0.01:
        return f"{value:.1e}"
    if value < 9.995:
        return f"{value:.2f}"
    return f"{value:.1f}" if value < 99.95 else f"{value:,.0f}"


def duration(seconds: float) -> str:
    """Write a time with three digits and a unit."""
    if not math.isfinite(seconds):
        return "miss"
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    unit, size = next(((u, s) for u, s in units if seconds >= 0.9995 * s), units[-1])
    return f"{digits(seconds / size)} {unit}"


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def measured(claim: ClaimRecord) -> str:
    """Write a claim's measured value, with its interval if it has one."""
    low, high = claim.interval
    interval = "" if math.isnan(low) else f" [{number(low)}, {number(high)}]"
    return number(claim.measured) + interval


def accepted(claim: ClaimRecord) -> str:
    """Write a claim's accepted range."""
    low, high = claim.low, claim.high
    if math.isfinite(low) and math.isfinite(high):
        return number(low) if low == high else f"{number(low)} to {number(high)}"
    if math.isfinite(low):
        return f"≥ {number(low)}"
    return f"≤ {number(high)}" if math.isfinite(high) else "-"


def verdict_counts(claims: list[ClaimRecord]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    return ", ".join(f"{verdict}: {count}" for verdict, count in counts.items())
