"""Square brackets. Numbers and slices give a view; tensors and lists then pick from that view."""

import operator
from itertools import zip_longest
from typing import Any

import numpy as np

from ._arguments import UNFIT, Operand, fit, type_name
from ._calls import offer
from ._creation import tensor
from ._dtypes import Array, boolean, fitted, int32, int64, uint8
from ._graph import record
from ._in_place import FROM_ITSELF, check_apart, overwrite
from ._joining import picked
from ._missing import NotInThePage, refusal
from ._shapes import arranged
from ._tensor import Tensor, wrap
from ._views import expand, look_at, reshape

WHOLE = slice(None)


def refuse(message: str) -> Exception:
    return refusal(IndexError(message))


def one_index(item: Any) -> Any:
    """An item between the commas, as None, ..., a slice, an int or a tensor."""
    if item is None or item is ... or type(item) is int:
        return item
    if isinstance(item, slice):
        ends = [None if x is None else fit(x, int) for x in (item.start, item.stop, item.step)]
        if UNFIT in ends:
            message = "slice indices must be integers or None or have an __index__ method"
            raise refusal(TypeError(message))
        if ends[2] is not None and ends[2] <= 0:
            raise refusal(ValueError("step must be greater than zero"))
        return slice(*ends)
    if isinstance(item, list | tuple | range):
        item = tensor(item)
        item = item.long() if item.dtype.is_floating_point else item
    elif isinstance(item, np.ndarray | np.integer | bool):
        item = tensor(item)
    if not isinstance(item, Tensor):
        raise refuse(
            "only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are"
            f" valid indices (got {type_name(item)})"
        )
    if item.dtype is uint8 or (item.dtype is boolean and not item.ndim):
        raise NotInThePage("bytes, or a single True or False, as an index")
    if item.dtype not in (int64, int32, boolean):
        raise refuse("tensors used as indices must be long, int, byte or bool tensors")
    return item if item.ndim else operator.index(item._array)


def width(item: Any) -> int:
    """How many axes of the tensor this item uses up."""
    if isinstance(item, Tensor) and item.dtype is boolean:
        return item.ndim
    return 0 if item is None or item is ... else 1


def two_steps(x: Tensor, index: Any) -> tuple[Tensor, list[Any]]:
    """The view, and the index that is still to pick from it. That is empty if none is needed."""
    if isinstance(index, list) and len(index) < 32 and not all(map(np.isscalar, index)):
        index = tuple(index)  # an old rule that PyTorch still keeps: x[[[0], [1]]] is x[[0], [1]]
    items = [one_index(item) for item in (index if isinstance(index, tuple) else [index])]
    spare = x.ndim - sum(map(width, items))
    if spare < 0:
        raise refuse(f"too many indices for tensor of dimension {x.ndim}")
    if sum(item is ... for item in items) > 1:
        raise NotInThePage("two `...` in one index")
    first: list[Any] = []
    second: list[Any] = []
    dim, shape = 0, x._array.shape
    for item in items:
        n = spare if item is ... else width(item)
        if isinstance(item, Tensor | int):
            check_range(item, shape, dim)
        if isinstance(item, Tensor) or item is ...:
            first += [WHOLE] * n
            second += [WHOLE] * n if item is ... else [item]
        else:
            first.append(item)
            second += [] if isinstance(item, int) else [WHOLE]
        dim += n
    key = (*first, ...)  # with the dots, NumPy gives a view even of a single element

    def rule(g: Array) -> Array:
        total = np.zeros(shape, g.dtype)
        total[key] = g
        return total

    tensors = [item for item in second if isinstance(item, Tensor)]
    check_together(tensors)
    return look_at(x, lambda a: a[key], rule), second if tensors else []


def check_range(item: Tensor | int, shape: tuple[int, ...], dim: int) -> None:
    if isinstance(item, Tensor) and item.dtype is boolean:
        for i, size in enumerate(item.shape):
            if size != shape[dim + i]:
                raise refuse(
                    f"The shape of the mask {list(item.shape)} at index {i} does not match the"
                    f" shape of the indexed tensor {list(shape)} at index {dim + i}"
                )
        return
    size = shape[dim]
    if isinstance(item, Tensor):
        outside = item._array[(item._array < -size) | (item._array >= size)]
    else:
        outside = np.array([] if -size <= item < size else [item])
    if len(outside):
        raise refuse(f"index {outside[0]} is out of bounds for dimension {dim} with size {size}")


def check_together(tensors: list[Tensor]) -> None:
    if len(tensors) < 2:
        return
    shapes = [(int(x._array.sum()),) if x.dtype is boolean else x.shape for x in tensors]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        listed = ", ".join(str(list(shape)) for shape in shapes)
        message = f"indexing tensors could not be broadcast together with shapes {listed}"
        raise refuse(f"shape mismatch: {message}") from None


def for_numpy(index: list[Any]) -> tuple[tuple[Any, ...], list[Tensor]]:
    """The index with arrays for its tensors, and those tensors."""
    key = tuple(item._array if isinstance(item, Tensor) else item for item in index)
    return key, [item for item in index if isinstance(item, Tensor)]


def get_item(x: Tensor, index: Any) -> Tensor:
    view, rest = two_steps(x, index)
    key, tensors = for_numpy(rest)
    if not rest:
        return view
    result = picked(view, lambda a: a[key], *tensors)
    if not view._array.flags.c_contiguous:
        result._array = arranged(result._array, strides_picked(view, rest, result.ndim))
    return result


def strides_picked(x: Tensor, index: list[Any], ndim: int) -> list[list[int]]:
    """The axes that are kept whole keep their order in memory, and so do the indices' axes."""
    chosen = [isinstance(item, Tensor) for item in index for _ in range(width(item))]
    whole = [step for step, by_tensor in zip_longest(x._array.strides, chosen) if not by_tensor]
    first, n = chosen.index(True), ndim - len(whole)
    first = first if all(chosen[first : first + sum(chosen)]) else 0  # apart, they go in front
    of_indices = [0] * first + list(range(n, 0, -1)) + [0] * (len(whole) - first)
    return [whole[:first] + [0] * n + whole[first:], of_indices]


def set_item(x: Tensor, index: Any, value: Any) -> None:
    if (new := fit(value, Operand)) is UNFIT:
        kind = f"torch.{x.dtype.title}Tensor"
        raise refusal(TypeError(f"can't assign a {type_name(value)} to a {kind}"))
    new = new if isinstance(new, Tensor) else wrap(fitted(new, x.dtype))
    view, rest = two_steps(x, index)
    key, tensors = for_numpy(rest)
    shape = view._array[key].shape
    while new.ndim > len(shape) and new.shape[0] == 1:
        new = reshape(new, new.shape[1:])
    if not rest:
        new = expand(new, shape)
        check_apart(view, new)
        overwrite(view, new)
        return

    if new.dtype is not x.dtype and (new.ndim or new.requires_grad):
        raise RuntimeError(
            "Index put requires the source and destination dtypes match, got"
            f" {x.dtype.title} for the destination and {new.dtype.title} for the source."
        )
    if new.ndim > len(shape) or any(a not in (1, b) for a, b in zip(new.shape[::-1], shape[::-1])):
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(new.shape)} cannot be broadcast to"
            f" indexing result of shape {list(shape)}"
        )
    if np.shares_memory(view._array, new._array):
        raise NotInThePage(FROM_ITSELF)

    def written(array: Array, values: Any) -> Array:
        array = array.copy()
        array[key] = values
        return array

    old_rule = (view, lambda g, *indices: written(g, 0), *tensors)
    new_rule = (new, lambda g, *indices: g[key], *tensors)
    overwrite(view, record(written(view._array, new._array), old_rule, new_rule))


offer(get_item, "__getitem__")
offer(set_item, "__setitem__")
