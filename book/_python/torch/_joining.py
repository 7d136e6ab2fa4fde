"""Putting tensors together, taking them apart, and copying their elements to new places."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arguments import Dims
from ._calls import FUNCTIONS, operation, public
from ._dtypes import dtype, int32, int64, promote_types
from ._graph import put_back, record
from ._missing import NotInThePage, refusal
from ._shapes import axes, axis, broadcast, in_order, laid_out_like, valid
from ._tensor import Size, Tensor, wrap
from ._views import Look, expand, flatten, narrow, reshape, select, unsqueeze


def picked(x: Tensor, pick: Look, *indices: Tensor) -> Tensor:
    """A new tensor made of elements of x. Its rule needs the tensors of indices, if any."""
    shape = x._array.shape
    rule = (x, lambda g, *indices: put_back(g, pick, shape), *indices)
    return record(np.array(pick(x._array), order="C"), rule)


def channels_last(x: Tensor) -> bool:
    """Whether axis 1 is the innermost in memory, as in some images. `cat` keeps that order."""
    if x.ndim not in (4, 5) or not x._array.size or x._array.flags.c_contiguous:
        return False
    least = x._array.strides[1]
    for d in (1, *range(x.ndim - 1, 1, -1), 0):
        if not 0 < least <= x._array.strides[d] or (d == 0 and least == x._array.strides[1]):
            return False
        least = x._array.strides[d] * x._array.shape[d]
    return True


@operation("concat", "concatenate")
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if not tensors:
        raise refusal(ValueError("torch.cat(): expected a non-empty list of Tensors"))
    for i, x in enumerate(tensors):
        if not x.ndim:
            raise RuntimeError(f"zero-dimensional tensor (at position {i}) cannot be concatenated")
    kind: dtype = functools.reduce(promote_types, [x.dtype for x in tensors])
    parts = [x for x in tensors if x.shape != (0,)] or tensors  # torch.tensor([]) fits anything
    first = parts[0].shape
    dim = axis(dim, len(first))
    for i, x in enumerate(parts):
        if x.ndim != len(first):
            raise RuntimeError(
                f"Tensors must have same number of dimensions: got {len(first)} and {x.ndim}"
            )
        for d, (expected, size) in enumerate(zip(first, x.shape)):
            if d != dim and size != expected:
                raise RuntimeError(
                    f"Sizes of tensors must match except in dimension {dim}. Expected size"
                    f" {expected} but got size {size} for tensor number {i} in the list."
                )
    ends = list(itertools.accumulate(x.shape[dim] for x in parts))
    slots = [(slice(None),) * dim + (slice(*pair),) for pair in zip([0, *ends], ends)]
    joined = np.concatenate([x._array for x in parts], dim, dtype=kind.numpy, casting="unsafe")
    if all(map(channels_last, tensors)):
        joined = np.moveaxis(in_order(np.moveaxis(joined, 1, -1)), -1, 1)
    else:
        joined = in_order(joined)
    return record(joined, *((x, lambda g, s=s: g[s]) for x, s in zip(parts, slots)))


@operation()
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if not tensors:
        raise RuntimeError("stack expects a non-empty TensorList")
    for i, x in enumerate(tensors):
        if x.shape != tensors[0].shape:
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(tensors[0].shape)} at"
                f" entry 0 and {list(x.shape)} at entry {i}"
            )
    return cat([unsqueeze(x, dim) for x in tensors], dim)


@operation()
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    parts = [x if x.ndim else x[None] for x in tensors]
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


@operation("row_stack")
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([as_matrix(x) for x in tensors])


@operation()
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([x if x.ndim > 2 else as_matrix(x)[..., None] for x in tensors], 2)


@operation()
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([x if x.ndim > 1 else reshape(x, (x.numel(), 1)) for x in tensors], 1)


def as_matrix(x: Tensor) -> Tensor:
    return x if x.ndim > 1 else reshape(x, (1, x.numel()))


@operation()
def block_diag(*tensors: Tensor) -> Tensor:
    blocks = [as_matrix(x) for x in tensors]
    kind: dtype = functools.reduce(promote_types, [x.dtype for x in blocks])
    result = wrap(np.zeros(np.sum([x.shape for x in blocks], axis=0), kind.numpy))
    top = left = 0
    for block in blocks:
        height, width = block.shape
        result[top : top + height, left : left + width] = block
        top, left = top + height, left + width
    return result


def pieces(views: list[Tensor]) -> tuple[Tensor, ...]:
    for view in views:
        view._untracked = "is the output of a function that returns multiple views"
    return tuple(views)


def split(input: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    if not input.ndim:
        raise RuntimeError("split expects at least a 1-dimensional tensor")
    size, sizes = input.size(dim), split_size
    if isinstance(sizes, int):
        if sizes < 0 or (size and not sizes):
            raise RuntimeError(f"split_size must be positive, but got split_size={sizes}")
        sizes = [min(sizes, size - start) for start in range(0, size, sizes or 1)] or [0]
    if sum(sizes) != size:
        raise RuntimeError(
            f"split_with_sizes expects split_sizes to sum exactly to {size} (input tensor's size at"
            f" dimension {dim}), but got split_sizes={list(sizes)}"
        )
    starts = itertools.accumulate(sizes, initial=0)
    return pieces([narrow(input, dim, start, length) for start, length in zip(starts, sizes)])


def split_function(
    tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> Any:
    return split(tensor, split_size_or_sections, dim)


operation()(split)
FUNCTIONS["split"] = public(split_function, "split")  # its arguments have other names


@operation()
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    if chunks <= 0:
        raise RuntimeError(f"chunk expects `chunks` to be greater than 0, got: {chunks}")
    if not input.ndim:
        raise RuntimeError("chunk expects at least a 1-dimensional tensor")
    return split(input, -(-input.size(dim) // chunks) or [0] * chunks, dim)


@operation()
def tensor_split(
    input: Tensor,
    sections: Any = None,
    dim: int = 0,
    *,
    indices: Any = None,
    tensor_indices_or_sections: Any = None,
) -> tuple[Tensor, ...]:
    if not isinstance(sections, int) or (indices, tensor_indices_or_sections) != (None, None):
        raise NotInThePage("`tensor_split` at given places")
    size, more = divmod(input.size(dim), sections)
    ends = [i * size + min(i, more) for i in range(valid([sections])[0] + 1)]
    return tuple(narrow(input, dim, a, b - a) for a, b in itertools.pairwise(ends))


@operation()
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    return pieces([select(input, dim, i) for i in range(input.size(dim))])


@operation(shape_at=1)
def repeat(input: Tensor, repeats: Sequence[int]) -> Tensor:
    if len(repeats) < input.ndim:
        raise RuntimeError(
            "Number of dimensions of repeat dims can not be smaller than number of dimensions of"
            " tensor"
        )
    return tile(input, repeats)


@operation(shape_at=1)
def tile(input: Tensor, dims: Sequence[int]) -> Tensor:
    return picked(input, lambda a: np.tile(a, valid(dims)))


@operation()
def repeat_interleave(
    input: Tensor,
    repeats: Tensor | int | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    if repeats is None or output_size is not None:
        raise NotInThePage("this form of `repeat_interleave`")
    if isinstance(repeats, Tensor) and repeats.dtype not in (int32, int64):
        raise RuntimeError("repeats has to be Long or Int tensor")
    if dim is None:
        input, dim = flatten(input), 0
    if not input.ndim:
        raise NotInThePage("`repeat_interleave` along an axis of a single number")
    counts = repeats._array.astype(np.intp) if isinstance(repeats, Tensor) else repeats
    return picked(input, lambda a: np.repeat(a, counts, axis(dim, a.ndim)))


@operation(shape_at=1)
def flip(input: Tensor, dims: Sequence[int]) -> Tensor:
    chosen = axes(dims, input.ndim) if dims else ()
    flipped = np.array(np.flip(input._array, chosen))
    return record(laid_out_like(flipped, [input._array]), (input, lambda g: np.flip(g, chosen)))


@operation()
def roll(input: Tensor, shifts: int | Sequence[int], dims: Dims = None) -> Tensor:
    chosen = [axis(int(d), input.ndim) for d in np.ravel(() if dims is None else dims)]
    if np.size(shifts) != max(len(chosen), 1):
        raise RuntimeError("shifts and dimensions must align")
    return picked(input, lambda a: np.roll(a, shifts, chosen or None))


@operation()
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    if input.ndim not in (1, 2):
        raise RuntimeError(f"diag(): Supports 1D or 2D tensors. Got {input.ndim}D")
    return input.diagonal(diagonal).clone() if input.ndim == 2 else diag_embed(input, diagonal)


@operation()
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    n, shape = input.size(-1) + abs(offset), list(input.shape[:-1])
    for dim in sorted(axis(dim, input.ndim + 1) for dim in (dim1, dim2)):
        shape.insert(dim, n)
    result = wrap(np.zeros(shape, input._array.dtype))
    result.diagonal(offset, dim1, dim2).copy_(input)
    return result


@operation()
def broadcast_shapes(*shapes: Any) -> Size:
    return Size(functools.reduce(broadcast, [tuple(np.ravel(s).tolist()) for s in shapes], ()))


@operation()
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return tuple(expand(x, shape) for x in tensors)


@operation()
def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    lines = list(tensors[0] if isinstance(tensors[0], tuple | list) else tensors)
    if indexing not in (None, "ij", "xy") or any(x.ndim > 1 for x in lines):
        raise RuntimeError('torch.meshgrid: expected 1D tensors, and indexing "xy" or "ij"')
    if len({x.dtype for x in lines}) > 1:
        raise RuntimeError("meshgrid expects all tensors to have the same dtype")
    places = list(range(len(lines)))
    if indexing == "xy":
        places[:2] = places[:2][::-1]
    shapes = [
        [x.numel() if d == i else 1 for d in range(len(lines))] for x, i in zip(lines, places)
    ]
    return broadcast_tensors(*map(reshape, lines, shapes))
