"""A tensor as another dtype, as a copy, or as one of Python's or NumPy's values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _dtypes
from ._arguments import UNFIT, fit
from ._calls import offer, operation
from ._creation import TensorType
from ._dtypes import Array, dtype
from ._graph import Mode, record
from ._missing import NotInThePage, refusal
from ._shapes import axis, laid_out_like
from ._tensor import Tensor, wrap


@operation()
def size(input: Tensor, dim: int | None = None) -> Any:
    if dim is not None and not input.ndim:
        raise refusal(IndexError(f"Dimension specified as {dim} but tensor has no dimensions"))
    return input.shape if dim is None else input._array.shape[axis(dim, input.ndim)]


@operation()
def stride(input: Tensor, dim: int | None = None) -> Any:
    steps = tuple(step // input._array.itemsize for step in input._array.strides)
    return steps if dim is None else steps[axis(dim, input.ndim)]


@operation("ndimension")
def dim(input: Tensor) -> int:
    return input.ndim


@operation("nelement")
def numel(input: Tensor) -> int:
    return input._array.size


@operation()
def is_contiguous(input: Tensor) -> bool:
    return input._array.flags.c_contiguous


@operation()
def is_floating_point(input: Tensor) -> bool:
    return input.dtype.is_floating_point


@operation()
def is_complex(input: Tensor) -> bool:
    return input.dtype.is_complex


@operation()
def is_tensor(obj: Any) -> bool:
    return isinstance(obj, Tensor)


def copied(x: Tensor, kind: dtype) -> Tensor:
    array = x._array if kind.is_complex else x._array.real
    return record(laid_out_like(array.astype(kind.numpy), [x._array]), (x, lambda g: g))


@operation()
def clone(input: Tensor) -> Tensor:
    return copied(input, input.dtype)


@operation()
def contiguous(input: Tensor) -> Tensor:
    return input if is_contiguous(input) else record(input._array.copy(), (input, lambda g: g))


@operation()
def cpu(input: Tensor) -> Tensor:
    return input


@operation()
def to(
    input: Tensor,
    device: Any = None,
    dtype: dtype | None = None,
    *,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    """The first argument may be a device, a dtype, or a tensor whose dtype is wanted."""
    if isinstance(device, Tensor):
        dtype = device.dtype
    elif (kind := fit(device, _dtypes.dtype)) is not UNFIT:
        dtype = kind
    elif device is not None:
        _dtypes.device(device)
    return (
        copied(input, dtype or input.dtype) if copy or dtype not in (None, input.dtype) else input
    )


@operation()
def type_as(input: Tensor, other: Tensor) -> Tensor:
    return to(input, dtype=other.dtype)


@operation()
def type(input: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return f"torch.{input.dtype.title}Tensor"
    dtype = dtype.dtype if isinstance(dtype, TensorType) else dtype
    if not isinstance(dtype, _dtypes.dtype):
        raise NotInThePage("`type` with anything but a dtype")
    return to(input, dtype=dtype)


def offer_cast(name: str, kind: dtype) -> None:
    def cast(input: Tensor) -> Tensor:
        return to(input, dtype=kind)

    offer(cast, name)


for name, kind in {**_dtypes.ALIASES, "bool": _dtypes.boolean, "byte": _dtypes.uint8}.items():
    offer_cast(name, kind)


@operation()
def item(input: Tensor) -> Any:
    if numel(input) != 1:
        raise RuntimeError(f"a Tensor with {numel(input)} elements cannot be converted to Scalar")
    return input._array.item()


@operation()
def tolist(input: Tensor) -> Any:
    return input._array.tolist()


@operation()
def numpy(input: Tensor, *, force: bool = False) -> Array:
    if input.requires_grad and not force and Mode.recording:
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    return input._array.view()


@operation()
def __array__(x: Tensor, dtype: Any = None, copy: Any = None) -> Array:
    return np.array(numpy(x), dtype, copy=copy)


@operation()
def __array_wrap__(
    x: Tensor, array: Any, context: Any = None, return_scalar: Any = False
) -> Tensor:
    """NumPy calls this on its result, so `np.exp(x)` is a tensor."""
    return wrap(array.astype(np.uint8) if array.dtype == bool else array)


@operation()
def __bool__(x: Tensor) -> bool:
    if numel(x) != 1:
        how_many = "more than one value" if numel(x) else "no values"
        raise RuntimeError(f"Boolean value of Tensor with {how_many} is ambiguous")
    return bool(item(x))


def number(x: Tensor) -> Any:
    if numel(x) != 1:
        raise refusal(ValueError("only one element tensors can be converted to Python scalars"))
    return item(x)


@operation()
def __float__(x: Tensor) -> float:
    return float(number(x))


@operation()
def __int__(x: Tensor) -> int:
    return int(number(x))


@operation()
def __index__(x: Tensor) -> int:
    if numel(x) != 1 or x.dtype.rank >= _dtypes.FLOATING:
        message = "only integer tensors of a single element can be converted to an index"
        raise refusal(TypeError(message))
    return int(item(x))


@operation()
def __len__(x: Tensor) -> int:
    if not x.ndim:
        raise refusal(TypeError("len() of a 0-d tensor"))
    return len(x._array)


@operation()
def __iter__(x: Tensor) -> Iterator[Tensor]:
    if not x.ndim:
        raise refusal(TypeError("iteration over a 0-d tensor"))
    return iter(x.unbind())


@operation()
def __reversed__(x: Tensor) -> Tensor:
    return x.flip(0)


@operation()
def __contains__(x: Tensor, element: Any) -> bool:
    return bool(x.eq(element).any())


@operation()
def __deepcopy__(x: Tensor, memo: Any) -> Tensor:
    if not x.is_leaf:
        raise RuntimeError(
            "Only Tensors created explicitly by the user (graph leaves) support the deepcopy"
            " protocol at the moment."
        )
    twin = wrap(x._array.copy("K"))
    twin.__class__ = x.__class__
    return twin.requires_grad_(x.requires_grad)
