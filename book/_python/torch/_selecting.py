"""Reading and writing the places that a mask or a tensor of indices names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arithmetic
from ._calls import FUNCTIONS, Operand, operation, public
from ._dtypes import Array, boolean, fitted, int32, int64
from ._graph import record
from ._in_place import check_apart, overwrite, with_in_place
from ._joining import broadcast_tensors, picked
from ._missing import NotInThePage, refusal
from ._shapes import axis, broadcast, in_order
from ._tensor import Tensor, wrap
from ._views import expand, flatten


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
def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    sizes = np.ravel(shape).tolist()
    flat = (indices._array % np.prod(sizes)).astype(np.intp, casting="same_kind")
    return tuple(wrap(np.array(x, np.int64)) for x in np.unravel_index(flat, sizes))


def places(name: str, x: Tensor, dim: int, index: Tensor) -> tuple[Array, ...]:
    """For each element of `index`, its own place, but with its value for the axis `dim`."""
    shape, array = x._array.shape or (1,), np.atleast_1d(index._array)
    dim = axis(dim, x.ndim)
    if not array.size:
        raise NotInThePage(f"`{name}` with an empty index")
    if index.dtype not in (int32, int64):
        raise RuntimeError(f"{name}(): Expected dtype int32/int64 for index")
    if array.ndim != len(shape):
        raise RuntimeError("Index tensor must have the same number of dimensions as input tensor")
    for d, (wanted, size) in enumerate(zip(array.shape, shape)):
        if d != dim and wanted > size:
            raise RuntimeError(
                f"Size does not match at dimension {d} expected index {list(array.shape)} to be no"
                f" larger than self {list(shape)} apart from dimension {dim}"
            )
    if len(outside := array[(array < 0) | (array >= shape[dim])]):
        raise RuntimeError(
            f"index {outside[0]} is out of bounds for dimension {dim} with size {shape[dim]}"
        )
    grid = np.indices(array.shape, sparse=True)
    return (*grid[:dim], array, *grid[dim + 1 :])


@operation()
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if sparse_grad:
        raise NotInThePage("sparse gradients")
    key = places("gather", input, dim, index)
    return picked(input, lambda a: np.atleast_1d(a)[key].reshape(index.shape), index, input)


@operation()
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        return gather(flatten(input), 0, flatten(indices))
    if input.ndim != indices.ndim or indices.dtype is not int64:
        raise RuntimeError("torch.take_along_dim(): indices must be Long, with the input's axes")
    return picked(
        input, lambda a: np.take_along_axis(a, indices._array, axis(dim, a.ndim)), indices
    )


@operation()
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if index.ndim > 1:
        raise refusal(IndexError("index_select(): Index is supposed to be a vector"))
    if index.dtype not in (int32, int64):
        raise RuntimeError("index_select(): Expected dtype int32 or int64 for index")
    dim, rows = axis(dim, input.ndim), np.atleast_1d(index._array)
    if ((rows < 0) | (rows >= input.shape[dim])).any():
        raise refusal(IndexError("index out of range in self"))
    return picked(input, lambda a: a[(slice(None),) * dim + (rows,)], index)


def scattered(input: Tensor, dim: int, index: Tensor, src: Tensor | float, add: bool) -> Tensor:
    key = places("scatter", input, dim, index)
    if not input.ndim or not index.ndim:
        raise NotInThePage("`scatter` of a tensor with no axes")
    if not isinstance(src, Tensor):
        src = expand(wrap(fitted(src, input.dtype)), index.shape)
    if src.dtype is not input.dtype:
        raise RuntimeError("scatter(): Expected self.dtype to be equal to src.dtype")
    if src.ndim != index.ndim or any(n > size for n, size in zip(index.shape, src.shape)):
        raise RuntimeError(
            f"Expected index {list(index.shape)} to be no larger size than src {list(src.shape)}"
        )
    if src.shape != index.shape and src.requires_grad:
        raise NotInThePage("the gradient of a `scatter` that uses a part of `src`")

    def written(array: Array, values: Any) -> Array:
        array = array.copy()
        if add:
            np.add.at(array, key, values)
        else:
            array[key] = values
        return array

    return record(
        written(input._array, src._array[tuple(map(slice, index.shape))]),
        (input, lambda g, index: written(g, 0), index),
        (src, lambda g, index: g[key], index),
    )


@with_in_place()
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | float | None = None,
    *,
    value: float | None = None,
    reduce: str | None = None,
) -> Tensor:
    if reduce is not None:
        raise NotInThePage("the argument `reduce` of `scatter`")
    if (source := value if src is None else src) is None:
        raise refusal(TypeError("scatter() needs `src` or `value`"))
    return scattered(input, dim, index, source, add=False)


@with_in_place()
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scattered(input, dim, index, src, add=True)
