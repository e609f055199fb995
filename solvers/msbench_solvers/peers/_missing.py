"""What a wrapper says when its library is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from msbench import Unsupported


@contextmanager
def needs(distribution: str) -> Iterator[None]:
    """Turn a failed import into `Unsupported`, with the way to install it."""
    try:
        yield
    except ImportError as error:
        raise Unsupported(
            f"{error}. Install it with `pip install {distribution}`, or get every peer with the "
            "extra msbench-optim[peers]: `pip install '.[peers]'` in a clone."
        ) from None
