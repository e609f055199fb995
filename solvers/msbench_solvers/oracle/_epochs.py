"""Ways to divide a budget of queries."""

import math
from collections.abc import Iterator
from typing import Literal

Epochs = Literal["doubled", "published"]


def epoch_count(budget: int, epochs: Epochs) -> int:
    """Return the number of epochs for a budget of T queries.

    The published number ends at a radius near T^−½, which is too wide for kappa below 2.
    """
    halvings = math.log2(budget / math.log(budget)) if budget > 1 else 0
    return max(1, int(halvings if epochs == "doubled" else halvings / 2))


def chunks(budget: int) -> Iterator[tuple[int, int]]:
    """Split a budget into ranges that grow by half, so that steps are even on a log scale."""
    done = 0
    while done < budget:
        first, done = done, min(budget, done + 16 + done // 2)
        yield first, done
