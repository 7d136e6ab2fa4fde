"""Reading and writing the places that a mask names, or a triangle."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arithmetic
from ._arguments import Operand
from ._calls import FUNCTIONS, operation, public
from ._creation import tensor
from ._dtypes import boolean, fitted, int32, int64
from ._graph import record
from ._in_place import check_apart, overwrite, with_in_place
from ._joining import broadcast_tensors, picked
from ._missing import NotInThePage, refusal
from ._shapes import broadcast, in_order
from ._tensor import Tensor, wrap
from ._views import expand


def where_function(
    condition: Tensor, input: Operand | None = None, other: Operand | None = None
) -> Any:
    if input is None and other is None:
        return nonzero(condition, as_tuple=True)
    if input is None or other is None:
        raise refusal(TypeError("where() takes a condition, and either two values or none"))
    return _arithmetic.where(condition, input, other)


@operation()
def where(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    return _arithmetic.where(condition, input, other)


FUNCTIONS["where"] = public(where_function, "where")  # here the condition comes first


@with_in_place()
def masked_fill(input: Tensor, mask: Tensor, value: Tensor | float) -> Tensor:
    broadcast(mask._array.shape, input._array.shape)
    if mask.dtype is not boolean:
        raise RuntimeError(
            f"masked_fill_ only supports boolean masks, but got mask with dtype {mask.dtype.in_c}"
        )
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(
            "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with"
            f" {value.ndim} dimension(s)."
        )
    number = fitted(value.item() if isinstance(value, Tensor) else value, input.dtype)
    return record(
        in_order(np.where(mask._array, number, input._array)),
        (input, lambda g, mask: np.where(mask, 0, g), mask),
        (value, lambda g, mask: np.where(mask, g, 0), mask),
    )


@operation()
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype is not boolean:
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    mask, input = broadcast_tensors(mask, input)
    return picked(input, lambda a: a[mask._array], mask)


def triangle(name: str, input: Tensor, diagonal: int) -> Tensor:
    if input.ndim < 2:
        raise RuntimeError(f"{name}: input tensor must have at least 2 dimensions")
    cut = np.tril if name == "tril" else np.triu
    return record(in_order(cut(input._array, diagonal)), (input, lambda g: cut(g, diagonal)))


@with_in_place()
def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    return triangle("tril", input, diagonal)


@with_in_place()
def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    return triangle("triu", input, diagonal)


@operation()
def copy_(input: Tensor, other: Operand, non_blocking: bool = False) -> Tensor:
    check_apart(input, other)
    return overwrite(
        input, expand(other if isinstance(other, Tensor) else wrap(other), input.shape)
    )


@operation()
def fill_(input: Tensor, value: Tensor | float) -> Tensor:
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError("fill_ only supports 0-dimension value tensor")
    return overwrite(
        input, value if isinstance(value, Tensor) else wrap(fitted(value, input.dtype))
    )


@operation()
def zero_(input: Tensor) -> Tensor:
    return fill_(input, 0)


@operation()
def fill_diagonal_(input: Tensor, fill_value: float, wrap: bool = False) -> Tensor:
    if input.ndim != 2 or wrap:
        raise NotInThePage("`fill_diagonal_` of anything but a plain matrix")
    fill_(input.diagonal(), fill_value)
    return input


@operation()
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    if as_tuple:
        return tuple(wrap(x.astype(np.int64)) for x in np.atleast_1d(input._array).nonzero())
    return wrap(np.argwhere(input._array).astype(np.int64))


@operation()
def argwhere(input: Tensor) -> Tensor:
    return nonzero(input)


@operation()
def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    sizes = np.ravel(shape).tolist()
    if indices.dtype not in (int32, int64) or min(sizes) < 1:
        raise NotInThePage("this form of `unravel_index`")
    steps = [math.prod(sizes[i + 1 :]) for i in range(len(sizes))]
    return indices[..., None].floor_divide(tensor(steps)).remainder(tensor(sizes)).unbind(-1)
