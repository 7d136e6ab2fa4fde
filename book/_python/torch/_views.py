"""Other ways to look at the same memory. A write to a view is a write to its base."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ._arguments import Dims
from ._calls import attribute, offer, operation
from ._dtypes import Array, dtype
from ._graph import Mode, put_back, record
from ._missing import NotInThePage, refusal
from ._shapes import Shape, axes, axis, strides_as
from ._tensor import Tensor

Look = Callable[[Array], Array]


def look_at(x: Tensor, look: Look, rule: Look | None = None) -> Tensor:
    """The view that `look` makes of x. Without a rule, the general one is used."""
    shape = x._array.shape
    result = record(look(x._array), (x, rule or (lambda g: put_back(g, look, shape))))
    # A view of a tensor that is marked later, by `requires_grad_`, gets its node when it is used.
    result._version, result._seen = x._version, x._version.count if result._node else -1
    result._untracked = x._untracked if Mode.recording else "was created in no_grad mode"
    if Mode.recording:
        if x._base is None:
            result._base, result._look = x, look
        else:
            earlier = x._look
            result._base, result._look = x._base, lambda a: look(earlier(a))
    return result


def filled_in(shape: Sequence[int], count: int) -> Shape:
    """The shape with its -1 worked out, so that it has `count` elements."""
    if shape.count(-1) > 1:
        raise RuntimeError("only one dimension can be inferred")
    if min(shape, default=0) < -1:
        raise RuntimeError(f"invalid shape dimension {min(shape)}")
    known = math.prod(size for size in shape if size != -1)
    full = tuple(count // max(known, 1) if size == -1 else size for size in shape)
    if math.prod(full) != count or (-1 in shape and not known):
        raise RuntimeError(f"shape '{list(shape)}' is invalid for input of size {count}")
    return full


def can_view(array: Array, shape: Shape) -> bool:
    try:
        array.reshape(shape, copy=False)
    except ValueError:
        return False
    return True


@operation(shape_at=1)
def reshape(input: Tensor, shape: Sequence[int]) -> Tensor:
    """A view if the order in memory allows one, and otherwise a copy."""
    old, new = input._array.shape, filled_in(shape, input._array.size)
    if can_view(input._array, new):
        return look_at(input, lambda a: a.reshape(new), lambda g: g.reshape(old))
    return record(input._array.copy().reshape(new), (input, lambda g: g.reshape(old)))


@operation(shape_at=1)
def view(input: Tensor, size: Sequence[int | dtype]) -> Tensor:
    shape = [each for each in size if isinstance(each, int)]
    if len(shape) < len(size):
        raise NotInThePage("`view` as another dtype")
    if not can_view(input._array, filled_in(shape, input._array.size)):
        raise RuntimeError(
            "view size is not compatible with input tensor's size and stride (at least one"
            " dimension spans across two contiguous subspaces). Use .reshape(...) instead."
        )
    return reshape(input, shape)


@operation()
def view_as(input: Tensor, other: Tensor) -> Tensor:
    return view(input, other.shape)


@operation()
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    return reshape(input, other.shape)


@operation()
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = input._array.shape
    start, end = axis(start_dim, input.ndim), axis(end_dim, input.ndim) + 1
    if start >= end:
        raise RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim")
    return reshape(input, (*shape[:start], math.prod(shape[start:end]), *shape[end:]))


@operation()
def ravel(input: Tensor) -> Tensor:
    return flatten(input.contiguous())


@operation()
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    shape, dim = input._array.shape, axis(dim, input.ndim)
    if not sizes:
        raise RuntimeError("unflatten: sizes must be non-empty")
    return reshape(input, (*shape[:dim], *filled_in(sizes, shape[dim]), *shape[dim + 1 :]))


@operation()
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    shape, dim = input._array.shape, axis(dim, input.ndim + 1)
    return reshape(input, (*shape[:dim], 1, *shape[dim:]))


def squeeze(input: Tensor, dim: Dims = None) -> Tensor:
    chosen = () if dim == () else axes(dim, input.ndim)
    return reshape(input, [n for i, n in enumerate(input.shape) if n != 1 or i not in chosen])


offer(squeeze, "squeeze", shape_at=1)


@operation(shape_at=1)
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    if len(dims) != input.ndim:
        raise RuntimeError(
            "permute(sparse_coo): number of dimensions in the tensor input does not match the"
            f" length of the desired ordering of dimensions i.e. input.dim() = {input.ndim} is not"
            f" equal to len(dims) = {len(dims)}"
        )
    order = [axis(dim, input.ndim) for dim in dims]
    if len(set(order)) < len(order):
        raise RuntimeError("permute(): duplicate dims are not allowed.")
    return look_at(input, lambda a: a.transpose(order), lambda g: g.transpose(np.argsort(order)))


@operation("swapdims")
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    i, j = axis(dim0, input.ndim), axis(dim1, input.ndim)

    def swap(a: Array) -> Array:
        return a.swapaxes(i, j) if a.ndim else a

    return look_at(input, swap, swap)


@operation()
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    return transpose(input, axis0, axis1)


@operation("moveaxis")
def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    old, new = (() if x == () else axes(x, input.ndim) for x in (source, destination))
    return look_at(input, lambda a: np.moveaxis(a, old, new), lambda g: np.moveaxis(g, new, old))


@operation()
def t(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but self is {input.ndim}D")
    return T(input)


@attribute
def T(input: Tensor) -> Tensor:
    return look_at(input, np.transpose, np.transpose)


@attribute
def mT(input: Tensor) -> Tensor:
    if input.ndim == 1:
        raise RuntimeError(
            "tensor.mT is only supported on matrices or batches of matrices. Got 1-D tensor."
        )
    return transpose(input, -2, -1) if input.ndim else input


@operation("broadcast_to", shape_at=1)
def expand(input: Tensor, size: Sequence[int]) -> Tensor:
    """Stretch the axes of length 1 without copying: a step along one of them moves nowhere."""
    if len(size) < input.ndim:
        raise RuntimeError(
            f"expand: the number of sizes provided ({len(size)}) must be greater or equal to the"
            f" number of dimensions in the tensor ({input.ndim})"
        )
    extra = len(size) - input.ndim
    old = (1,) * extra + input._array.shape
    new = tuple(old[i] if n == -1 and i >= extra else n for i, n in enumerate(size))
    for i in reversed(range(len(new))):
        if new[i] < 0 or old[i] not in (1, new[i]):
            raise RuntimeError(
                f"The expanded size of the tensor ({new[i]}) must match the existing size"
                f" ({old[i]}) at non-singleton dimension {i}.  Target sizes: {list(size)}.  Tensor"
                f" sizes: {list(input.shape)}"
            )

    def stretch(a: Array) -> Array:
        return np.lib.stride_tricks.as_strided(a, new, strides_as(a, new))

    return look_at(input, stretch, lambda g: g)


@operation()
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    return expand(input, other.shape)


@operation()
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    if not input.ndim:
        raise RuntimeError("narrow() cannot be applied to a 0-dim tensor.")
    dim = axis(dim, input.ndim)
    size = input.shape[dim]
    if not -size <= start <= size:
        raise refusal(IndexError(f"start out of range (expected to be in [{-size}, {size}])"))
    start += size if start < 0 else 0
    if not 0 <= length <= size - start:
        raise RuntimeError(f"start ({start}) + length ({length}) exceeds dimension size ({size}).")
    return input[(slice(None),) * dim + (slice(start, start + length),)]


@operation()
def select(input: Tensor, dim: int, index: int) -> Tensor:
    return input[(slice(None),) * axis(dim, input.ndim) + (index,)]


@operation()
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    i, j = axis(dim1, input.ndim), axis(dim2, input.ndim)
    if i == j:
        raise RuntimeError(f"diagonal dimensions cannot be identical {dim1}, {dim2}")

    def look(a: Array) -> Array:
        line = a.diagonal(offset, i, j)
        line.flags.writeable = True
        return line

    return look_at(input, look)
