"""Random numbers, drawn as PyTorch draws them on a CPU.

So a check tries the same inputs in the page as in a notebook, but for the last bit of a float.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._calls import operation
from ._creation import made, offer_filler
from ._dtypes import Array, dtype, float32, float64, int64
from ._in_place import overwrite
from ._missing import NotInThePage, never_swallowed, refusal, rest_of
from ._shapes import valid
from ._tensor import Tensor, wrap


class Source:
    """The Mersenne Twister, which both NumPy and PyTorch have."""

    def __init__(self) -> None:
        self.twister = np.random.RandomState()
        self.spare: float | None = None  # normal numbers are made in pairs

    def manual_seed(self, seed: int) -> "Source":
        self.twister, self.spare = np.random.RandomState(seed % 2**32), None
        return self

    def words(self, n: int) -> Array:
        return self.twister.randint(2**32, size=n, dtype=np.uint32).astype(np.uint64)

    def uniform(self, n: int, kind: dtype) -> Array:
        if kind is float32:
            return (self.words(n) % 2**24).astype(np.float32) / 2**24
        if kind is not float64:
            raise NotInThePage(f"random numbers of {kind}")
        high, low = self.words(2 * n).reshape(n, 2).T
        return ((high << 32 | low) % 2**53) / 2**53

    def normal(self, n: int, kind: dtype) -> Array:
        """Box and Muller's method: a random radius and angle make two normal numbers."""
        if n < 16:
            self.uniform(0, kind)
            return np.array([self.one_normal() for _ in range(n)])
        whole = self.blocks(n, kind)
        if n % 16:  # the last 16 are drawn afresh
            return np.concatenate([whole[: n - 16], self.blocks(16, kind)])
        return whole

    def blocks(self, n: int, kind: dtype) -> Array:
        u = self.uniform(n, kind)[: n - n % 16].reshape(-1, 2, 8)
        radius, angle = np.sqrt(-2 * np.log(1 - u[:, 0])), 2 * np.pi * u[:, 1]
        return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()

    def one_normal(self) -> float:
        if self.spare is not None:
            number, self.spare = self.spare, None
            return number
        turn, u = self.uniform(2, float64)
        radius, angle = np.sqrt(-2 * np.log1p(-u)), 2 * np.pi * turn
        self.spare = radius * np.sin(angle)
        return radius * np.cos(angle)

    def __getattr__(self, name: str) -> Any:
        return rest_of("torch.Generator")(name)


default_generator = source = Source()


@operation()
def manual_seed(seed: int) -> Source:
    return source.manual_seed(seed)


@contextmanager
def fork_rng(devices: Any = None) -> Iterator[None]:
    """Put the random state back afterwards.

    Every check runs in this block. So it is also where a NotInThePage that an answer has caught is
    raised again, before a verdict can be built on it.
    """
    before = copy.deepcopy(vars(source))
    try:
        with never_swallowed():
            yield
    finally:
        vars(source).update(before)


offer_filler("rand", lambda shape, kind: source.uniform(math.prod(shape), kind).reshape(shape))
offer_filler("randn", lambda shape, kind: source.normal(math.prod(shape), kind).reshape(shape))


@operation()
def randint(
    low: int | None = None,
    high: int | Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    if isinstance(high, Sequence):
        high, size = None, high
    low, high = (0, low) if high is None else (low or 0, high)
    if high is None or size is None:
        raise refusal(TypeError("randint() needs `high` and `size`"))
    if low >= high:
        raise RuntimeError(f"random_ expects 'from' to be less than 'to', but got {low} >= {high}")
    if high - low >= 2**28:
        raise NotInThePage("`randint` over so wide a range")
    numbers = low + (source.words(math.prod(valid(size))) % (high - low)).astype(np.int64)
    return made(numbers.reshape(size), dtype or int64, device, requires_grad)


@operation()
def randperm(
    n: int, *, dtype: dtype = int64, device: Any = None, requires_grad: bool = False
) -> Tensor:
    order = np.arange(valid([n])[0])
    for i, word in enumerate(source.words(max(n - 1, 0)).tolist()):
        j = i + word % (n - i)
        order[i], order[j] = order[j], order[i]
    return made(order, dtype, device, requires_grad)


@operation()
def uniform_(input: Tensor, a: float = 0, to: float = 1) -> Tensor:
    numbers = source.uniform(input.numel(), input.dtype).reshape(input.shape)
    return overwrite(input, wrap(a + (to - a) * numbers))


@operation()
def normal_(input: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    numbers = source.normal(input.numel(), input.dtype).reshape(input.shape)
    return overwrite(input, wrap(mean + std * numbers))
