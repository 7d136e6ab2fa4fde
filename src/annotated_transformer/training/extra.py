"""A loss that a part adds to the model's own, as a mixture of experts does to balance them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

_reported: ContextVar[list[Tensor]] = ContextVar("reported")


def report_loss(loss: Tensor) -> None:
    """Call this in a part's `forward`. The trainer adds `loss` to the mean loss of a token.

    Anywhere else, as in validation or a search, it does nothing.
    """
    _reported.get([]).append(loss)


@contextmanager
def reported_losses() -> Iterator[list[Tensor]]:
    """A list that receives whatever is reported inside the block."""
    token = _reported.set([])
    try:
        yield _reported.get()
    finally:
        _reported.reset(token)
