"""The softmax and its logarithms. None overflows, for each subtracts its row's largest first."""

from collections.abc import Sequence

import numpy as np

from ._calls import operation
from ._dtypes import Array, dtype, widened
from ._graph import RESULT, record
from ._missing import NotInThePage
from ._reductions import reduced
from ._shapes import Shape, axes
from ._tensor import Tensor


@operation()
def logsumexp(input: Tensor, dim: int | Sequence[int], keepdim: bool = False) -> Tensor:
    x, over = input if input.dtype.is_floating_point else input.float(), axes(dim, input.ndim)
    a = widened(x._array)
    largest = np.nan_to_num(a.max(over, keepdims=True, initial=-np.inf), posinf=0, neginf=0)
    y = np.log(np.exp(a - largest).sum(over, keepdims=True)) + largest
    return reduced(x, over, keepdim, y, lambda g, a, y: g * np.exp(a - y), x, RESULT)


def shifted(name: str, x: Tensor, dim: int) -> tuple[Array, Shape]:
    """The scores less the largest of their row, as in chapter 2, and the axis of a row."""
    over = axes(dim, x.ndim)
    if not x._array.size and not x.dtype.is_floating_point:
        raise NotInThePage(f"`{name}` of an empty tensor of integers")
    if not x.dtype.is_floating_point:
        kernel = f'"{name}_lastdim_kernel_impl"'
        raise NotImplementedError(f"{kernel} not implemented for '{x.dtype.title}'")
    a = widened(x._array)
    return a - a.max(over, keepdims=True, initial=-np.inf), over


@operation()
def softmax(input: Tensor, dim: int, dtype: dtype | None = None) -> Tensor:
    x = input if dtype is None else input.to(dtype)
    scores, over = shifted("softmax", x, dim)
    powers = np.exp(scores)
    y = np.asarray(powers / powers.sum(over, keepdims=True), x._array.dtype, order="C")
    return record(y, (x, lambda g, y: y * (g - (g * y).sum(over, keepdims=True)), RESULT))


@operation()
def log_softmax(input: Tensor, dim: int, dtype: dtype | None = None) -> Tensor:
    x = input if dtype is None else input.to(dtype)
    scores, over = shifted("log_softmax", x, dim)
    y = np.asarray(scores - np.log(np.exp(scores).sum(over, keepdims=True)), x._array.dtype, "C")
    return record(y, (x, lambda g, y: g - np.exp(y) * g.sum(over, keepdims=True), RESULT))
