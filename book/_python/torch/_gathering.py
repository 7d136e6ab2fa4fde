"""Reading and writing along one axis, at the places that a tensor of indices names."""

from typing import Any

import numpy as np

from ._calls import operation
from ._dtypes import Array, fitted, int32, int64
from ._graph import record
from ._in_place import with_in_place
from ._joining import picked
from ._missing import NotInThePage, refusal
from ._shapes import axis
from ._tensor import Tensor, wrap
from ._views import expand, flatten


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


def along(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """A list of places along one axis, as the index that `scatter` wants."""
    if index.ndim > 1 or index.dtype is not int64 or not x.ndim:
        raise NotInThePage("writing at such an index")
    shape = index_select(x, dim, index).shape
    lined_up = index.reshape([-1 if d == axis(dim, x.ndim) else 1 for d in range(x.ndim)])
    return expand(lined_up, shape)


def slices_written(x: Tensor, dim: int, index: Tensor, source: Tensor, add: bool) -> Tensor:
    if (index := along(x, dim, index)).shape != source.shape:
        raise NotInThePage("writing slices of another shape")
    return scattered(x, dim, index, source, add).contiguous()


@with_in_place()
def index_fill(input: Tensor, dim: int, index: Tensor, value: Tensor | float) -> Tensor:
    if isinstance(value, Tensor) or not input.ndim:
        raise NotInThePage("this form of `index_fill`")
    index = along(input, dim, index.where(index.ge(0), index + input.size(dim)))
    return scattered(input, dim, index, value, add=False)


@with_in_place()
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return slices_written(input, dim, index, source, add=False)


@with_in_place()
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1
) -> Tensor:
    return slices_written(input, dim, index, source if alpha == 1 else source * alpha, add=True)
