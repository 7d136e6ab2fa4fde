"""Operations that find places by the size of what is there: the largest, the top k, the order."""

from collections import namedtuple
from typing import Any

import numpy as np

from ._arguments import type_name
from ._arithmetic import maximum, minimum
from ._calls import F, offer, operation, public
from ._dtypes import Array, boolean
from ._joining import picked
from ._missing import NotInThePage, refusal
from ._reductions import amax, amin
from ._shapes import UNSET, axis, in_order, laid_out_like
from ._tensor import Tensor, wrap


def pair_type(name: str) -> Any:
    """The class of (values, indices), under PyTorch's name, which its messages mention."""
    title = f"torch.return_types.{name}"

    def show(pair: Any) -> str:
        return f"{title}(\nvalues={pair.values!r},\nindices={pair.indices!r})"

    return type(title, (namedtuple("Pair", "values indices"),), {"__repr__": show})


PAIRS = {name: pair_type(name) for name in ("max", "min", "sort", "topk", "kthvalue")}


def found_at(name: str, x: Tensor, dim: int, places: Array, keepdim: bool = True) -> Any:
    """The values at these places along one axis, and the places."""
    shape = places.shape if x.ndim else ()
    shape = shape if keepdim else shape[:dim] + shape[dim + 1 :]
    indices = wrap(in_order(places).astype(np.int64).reshape(shape))

    def pick(a: Array) -> Array:
        return np.take_along_axis(np.atleast_1d(a), places, dim).reshape(shape)

    return PAIRS[name](picked(x, pick, indices), indices)


def search(name: str, x: Tensor, dim: int, keepdim: bool) -> Any:
    dim, array = axis(dim, x.ndim), np.atleast_1d(x._array)
    if not array.shape[dim]:
        raise refusal(IndexError(f"{name}(): Expected reduction dim {dim} to have non-zero size."))
    places = (np.argmax if name == "max" else np.argmin)(array, dim, keepdims=True)
    return found_at(name, x, dim, places, keepdim)


def offer_extreme(name: str, of_all: Any, of_two: Any) -> None:
    """`max` is three operations: of a whole tensor, along an axis, and of two tensors."""

    def extreme(
        input: Any,
        dim: Tensor | int = UNSET,
        keepdim: bool | None = None,
        *,
        other: Tensor | None = None,
    ) -> Any:
        if not isinstance(input, Tensor) or (not isinstance(dim, int) and keepdim is not None):
            got = ", ".join(
                type_name(x) for x in (input, dim, keepdim) if x is not None and x is not UNSET
            )
            message = f"{name}() received an invalid combination of arguments - got ({got})"
            raise refusal(TypeError(message))
        if isinstance(dim, int):
            return search(name, input, dim, bool(keepdim))
        other = other if dim is UNSET else dim
        return of_all(input) if other is None else of_two(input, other)

    def place(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        if input.dtype is boolean:
            raise RuntimeError(f"arg{name}(): does not support bool input")
        if dim is not None:
            return search(name, input, dim, keepdim).indices
        index = search(name, input.flatten(), 0, False).indices
        return index.reshape([1] * input.ndim) if keepdim else index

    offer(extreme, name)
    offer(place, f"arg{name}")


offer_extreme("max", amax, maximum)
offer_extreme("min", amin, minimum)


def ranking(x: Tensor, dim: int, descending: bool) -> Array:
    """Equal elements keep their order. PyTorch promises that only with `stable=True`."""
    array = np.atleast_1d(x._array)
    if not descending:
        return np.argsort(array, dim, stable=True)
    return array.shape[dim] - 1 - np.flip(np.argsort(np.flip(array, dim), dim, stable=True), dim)


def sorter(function: F) -> F:
    """Like `operation`. But with `stable`, PyTorch takes the other arguments only by name."""
    checked = public(function, native=True)

    def call(*arguments: Any, **keywords: Any) -> Any:
        if "stable" in keywords and len(arguments) > 1:
            raise refusal(TypeError(f"{function.__name__}() with `stable` takes `dim` by name"))
        return checked(*arguments, **keywords)

    offer(call, function.__name__)
    return function


@sorter
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False
) -> Any:
    dim = axis(dim, input.ndim)
    pair = found_at("sort", input, dim, ranking(input, dim, descending))
    for x in pair:
        x._array = laid_out_like(x._array, [input._array])
    return pair


@sorter
def argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> Tensor:
    return sort(input, dim, descending).indices


@operation()
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    dim = axis(dim, input.ndim)
    if not sorted or input.dtype is boolean:
        raise NotInThePage("`topk` of booleans, or with `sorted=False`")
    order = ranking(input, dim, largest)
    if not 0 <= k <= order.shape[dim]:
        raise RuntimeError("selected index k out of range")
    return found_at("topk", input, dim, order.take(np.arange(k), dim))


@operation()
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    dim = axis(dim, input.ndim)
    order = ranking(input, dim, descending=False)
    if input.dtype is boolean:
        raise NotInThePage("`kthvalue` of booleans")
    if not 1 <= k <= order.shape[dim]:
        raise RuntimeError(f"kthvalue(): selected number k out of range for dimension {dim}")
    return found_at("kthvalue", input, dim, order.take([k - 1], dim), keepdim)


@operation()
def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    plain = sorted_sequence.ndim == 1 and sorted_sequence.dtype is not boolean
    if not plain or sorter is not None or side not in (None, "right"):
        raise NotInThePage("this form of `searchsorted`")
    values = input[..., None] if isinstance(input, Tensor) else input
    before = sorted_sequence.le(values) if right or side else sorted_sequence.lt(values)
    return before.sum(-1).int() if out_int32 else before.sum(-1)
