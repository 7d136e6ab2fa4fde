"""Operations that make one number of a row, and the softmax, which is built from them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import Dims
from ._calls import operation
from ._dtypes import FLOATING, Array, boolean, dtype, int64, uint8, widened
from ._graph import RESULT, record
from ._missing import NotInThePage, refusal
from ._shapes import UNSET, Shape, axes, axis, in_order
from ._tensor import Tensor, wrap


def reduced(
    x: Tensor, over: Shape, keepdim: bool, y: Any, rule: Callable[..., Array], *needs: Any
) -> Tensor:
    """Record y, which still has its reduced axes. The rule sees g and y with those axes too."""
    shape, kept = x._array.shape, np.shape(y)
    result = np.asarray(y, x._array.dtype, order="C")

    def back(g: Array, *saved: Array) -> Array:
        values = [a.reshape(kept) if need is RESULT else a for a, need in zip(saved, needs)]
        return np.broadcast_to(rule(g.reshape(kept), *values), shape)

    return record(result if keepdim else result.squeeze(over), (x, back, *needs))


def axes_of(x: Tensor, dim: Dims, keepdim: bool) -> Shape:
    if dim is UNSET and keepdim:
        raise refusal(TypeError("received an invalid combination of arguments: keepdim needs dim"))
    return axes(dim, x.ndim)


def for_totals(x: Tensor, dtype: dtype | None) -> Tensor:
    """Booleans and small integers are added up as int64."""
    if dtype is boolean:
        raise NotInThePage("a total of the dtype `torch.bool`")
    kind = dtype or (x.dtype if x.dtype.rank >= FLOATING else int64)
    return x if kind is x.dtype else x.to(kind)


def floats(name: str, x: Tensor, dtype: dtype | None = None) -> Tensor:
    x = x if dtype is None else x.to(dtype)
    if not x.dtype.is_floating_point:
        raise RuntimeError(
            f"{name}(): could not infer output dtype. Input dtype must be either a floating point"
            f" or complex dtype. Got: {x.dtype.title}"
        )
    return x


@operation()
def sum(
    input: Tensor, dim: Dims = UNSET, keepdim: bool = False, *, dtype: dtype | None = None
) -> Tensor:
    x, over = for_totals(input, dtype), axes_of(input, dim, keepdim)
    return reduced(x, over, keepdim, widened(x._array).sum(over, keepdims=True), lambda g: g)


@operation()
def mean(
    input: Tensor, dim: Dims = UNSET, keepdim: bool = False, *, dtype: dtype | None = None
) -> Tensor:
    x, over = floats("mean", input, dtype), axes_of(input, dim, keepdim)
    n = math.prod(x._array.shape[i] for i in over)
    return reduced(
        x, over, keepdim, widened(x._array).sum(over, keepdims=True) / n, lambda g: g / n
    )


@operation()
def nansum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtype | None = None
) -> Tensor:
    return sum(input.masked_fill(input.isnan(), 0), dim, keepdim, dtype=dtype)


@operation()
def nanmean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtype | None = None
) -> Tensor:
    if not input.dtype.is_floating_point:
        raise NotInThePage("`nanmean` of integers")
    x = floats("nanmean", input, dtype)
    return nansum(x, dim, keepdim) / sum(~x.isnan(), dim, keepdim)


@operation()
def prod(
    input: Tensor, dim: int = UNSET, keepdim: bool = False, *, dtype: dtype | None = None
) -> Tensor:
    x, over = for_totals(input, dtype), axes_of(input, dim, keepdim)

    def rule(g: Array, a: Array) -> Array:
        """The product of the others, which needs care where some are 0."""
        zero, rest = a == 0, np.where(a == 0, 1, a)
        other_zeros = zero.sum(over, keepdims=True) - zero
        return g * np.where(other_zeros, 0, rest.prod(over, keepdims=True) / rest)

    return reduced(x, over, keepdim, x._array.prod(over, keepdims=True), rule, x)


def check_filled(name: str, x: Tensor, over: Shape) -> None:
    if 0 in [x._array.shape[i] for i in over]:
        raise NotInThePage(f"`{name}` of no elements")


def extreme(name: str, x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    over = axes(dim, x.ndim)
    check_filled(name, x, over)

    def rule(g: Array, a: Array, y: Array) -> Array:
        return g / (a == y).sum(over, keepdims=True) * (a == y)  # a tie is shared

    y = (np.max if name == "amax" else np.min)(x._array, over, keepdims=True)
    return reduced(x, over, keepdim, y, rule, x, RESULT)


@operation()
def amax(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return extreme("amax", input, dim, keepdim)


@operation()
def amin(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return extreme("amin", input, dim, keepdim)


def spread_of(
    x: Tensor, dim: Any, unbiased: bool | None, keepdim: bool, correction: float | None, root: bool
) -> Tensor:
    """The variance, or its root. Unless told otherwise, PyTorch divides by n - 1."""
    if not x.dtype.is_floating_point:
        raise RuntimeError("std and var only support floating point and complex dtypes")
    if isinstance(dim, bool):  # x.var(False)
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise refusal(TypeError("var() and std() take `unbiased` or `correction`, but not both"))
    over = axes(dim, x.ndim)
    n = math.prod(x._array.shape[i] for i in over)
    divisor = np.maximum(n - (unbiased is not False if correction is None else correction), 0)

    def centred(a: Array) -> Array:
        return a - a.sum(over, np.float64, keepdims=True) / n

    variance = (centred(x._array) ** 2).sum(over, keepdims=True) / divisor
    if not root:
        return reduced(x, over, keepdim, variance, lambda g, a: 2 * g * centred(a) / divisor, x)

    def rule(g: Array, a: Array, y: Array) -> Array:
        return np.where(y == 0, 0, g / y) * centred(a) / divisor

    return reduced(x, over, keepdim, np.sqrt(variance), rule, x, RESULT)


def offer_spread(name: str, root: bool, with_mean: bool) -> None:
    def spread(
        input: Tensor,
        dim: Dims | bool = None,
        unbiased: bool | None = None,
        keepdim: bool = False,
        *,
        correction: float | None = None,
    ) -> Any:
        result = spread_of(input, dim, unbiased, keepdim, correction, root)
        over = None if isinstance(dim, bool) else dim
        return (result, mean(input, over, keepdim)) if with_mean else result

    spread.__name__ = name
    operation()(spread)


offer_spread("var", root=False, with_mean=False)
offer_spread("std", root=True, with_mean=False)
offer_spread("var_mean", root=False, with_mean=True)
offer_spread("std_mean", root=True, with_mean=True)


@operation()
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    dtype: dtype | None = None,
) -> Tensor:
    x, over = floats("norm", input, dtype), axes(dim, input.ndim)
    if p == 1:
        return sum(x.abs(), dim, keepdim)
    if p not in (2, "fro", None):
        raise NotInThePage(f"the norm of order {p}")
    y = np.sqrt((widened(x._array) ** 2).sum(over, keepdims=True))
    return reduced(x, over, keepdim, y, lambda g, a, y: g * np.where(y == 0, 0, a / y), x, RESULT)


@operation()
def cumsum(input: Tensor, dim: int, *, dtype: dtype | None = None) -> Tensor:
    x, dim = for_totals(input, dtype), axis(dim, input.ndim)

    def running(a: Array) -> Array:
        exact = np.float64 if a.dtype.kind == "f" else a.dtype  # as PyTorch's running total is
        return in_order(np.cumsum(a, dim, exact).astype(a.dtype).reshape(a.shape))

    back = dim if x.ndim else None
    return record(running(x._array), (x, lambda g: np.flip(running(np.flip(g, back)), back)))


def truth(function: Callable[..., Any], x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    found = in_order(function(x._array, () if dim == () else axes(dim, x.ndim), keepdims=keepdim))
    return wrap(found.astype(np.uint8) if x.dtype is uint8 else found)


@operation()
def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return truth(np.any, input, dim, keepdim)


@operation()
def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return truth(np.all, input, dim, keepdim)


@operation()
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    return sum(input.bool(), dim)
