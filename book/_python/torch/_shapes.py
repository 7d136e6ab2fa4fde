"""Arithmetic on shapes: naming an axis, broadcasting, and the order of axes in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._dtypes import Array
from ._missing import refusal

Shape = tuple[int, ...]
UNSET: Any = object()  # a `dim` that was left out, where that is not the same as None


def axis(dim: int, ndim: int) -> int:
    """`dim` counted from the front. A tensor with no axes is treated as if it had one."""
    n = max(ndim, 1)
    if not -n <= dim < n:
        expected = f"expected to be in range of [{-n}, {n - 1}], but got {dim}"
        raise refusal(IndexError(f"Dimension out of range ({expected})"))
    return dim % n


def axes(dims: int | Sequence[int] | None, ndim: int) -> Shape:
    """The axes that a reduction runs over. To name none is to name them all."""
    if dims is None or dims is UNSET or dims == ():
        return tuple(range(ndim))
    found = tuple(axis(dim, ndim) for dim in ([dims] if isinstance(dims, int) else dims))
    for dim in found:
        if found.count(dim) > 1:
            raise RuntimeError(f"dim {dim} appears multiple times in the list of dims")
    return found if ndim else ()


def broadcast(a: Shape, b: Shape) -> Shape:
    """Line the shapes up from the right. An axis of length 1 stretches to fit the other."""
    if a == b or not a or not b:
        return a or b
    n = max(len(a), len(b))
    a, b = (1,) * (n - len(a)) + a, (1,) * (n - len(b)) + b
    for i in reversed(range(n)):
        if a[i] != b[i] and 1 not in (a[i], b[i]):
            raise RuntimeError(
                f"The size of tensor a ({a[i]}) must match the size of tensor b ({b[i]}) at"
                f" non-singleton dimension {i}"
            )
    return tuple(y if x == 1 else x for x, y in zip(a, b))


def valid(shape: Sequence[int]) -> Shape:
    if any(size < 0 for size in shape):
        raise RuntimeError(f"Trying to create tensor with a negative dimension: {list(shape)}")
    return tuple(shape)


def in_order(array: Array) -> Array:
    """The same numbers, row after row in memory. Most of PyTorch's results are laid out so."""
    return np.asarray(array, order="C")


def strides_as(array: Array, shape: Shape) -> list[int]:
    """The step along each axis once it is broadcast. A stretched axis stays where it is."""
    extra = len(shape) - array.ndim
    pairs = zip(array.strides, array.shape, shape[extra:])
    return [0] * extra + [step if size == wanted else 0 for step, size, wanted in pairs]


def laid_out_like(result: Array, inputs: Sequence[Array]) -> Array:
    """An element-wise result keeps its inputs' order in memory, and the first has the most say.

    This is why `view` still refuses `x.transpose(1, 2) + y`.
    """
    if all(x.flags.c_contiguous for x in inputs):
        return in_order(result)
    return arranged(result, [strides_as(x, result.shape) for x in inputs])


def arranged(result: Array, strides: list[list[int]]) -> Array:
    """The result with its axes in the order of these strides, where they tell."""

    def outside(i: int, j: int) -> bool | None:
        """Whether axis i takes longer steps than axis j. None if no input has an opinion."""
        for stride in strides:
            if stride[i] and stride[j] and stride[i] != stride[j]:
                return stride[i] > stride[j]
        return None

    order = list(reversed(range(result.ndim)))  # an insertion sort, innermost axis first
    for i in range(1, len(order)):
        for j in reversed(range(i)):
            swap = outside(order[j], order[i])
            if swap:
                order[i], order[j], i = order[j], order[i], j
            elif swap is not None:
                break
    order.reverse()
    return in_order(result.transpose(order)).transpose([*map(order.index, range(len(order)))])
