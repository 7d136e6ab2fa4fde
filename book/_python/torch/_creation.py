"""New tensors: from lists and arrays, filled with one number, or counting."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _dtypes
from ._arguments import type_name
from ._calls import FUNCTIONS, offer, operation, public
from ._dtypes import Array, dtype, fitted, float32, int64, of_number, promote_types
from ._missing import NotInThePage, refusal
from ._shapes import laid_out_like, valid
from ._tensor import Size, Tensor, wrap


def made(array: Array, kind: dtype, device: Any, requires_grad: bool) -> Tensor:
    _dtypes.device(device or "cpu")
    x = wrap(np.asarray(array).astype(kind.numpy, copy=False))
    return x.requires_grad_() if requires_grad else x


def plain(data: Any, kinds: set[dtype]) -> Any:
    """Nested lists of Python's numbers. The dtype of each that is met is added to `kinds`."""
    if type(data) in (float, int, bool, complex):
        kinds.add(of_number(data))
        return data
    if isinstance(data, Tensor):
        if data.numel() != 1:
            raise refusal(ValueError("only one element tensors can be converted to Python scalars"))
        kinds.add(data.dtype)
        return data.item()
    if isinstance(data, np.ndarray | np.generic):
        kinds.add(wrap(data).dtype)
        return data.tolist()
    if isinstance(data, str):
        raise refusal(TypeError("new(): invalid data type 'str'"))
    if not isinstance(data, Sequence):
        raise RuntimeError(f"Could not infer dtype of {type_name(data)}")
    return [plain(item, kinds) for item in data]


def check_even(rows: list[Any], dim: int = 0) -> None:
    """All the lists at one depth must be equally long."""
    if rows and isinstance(rows[0], list):
        for row in rows:
            if not isinstance(row, list):
                raise refusal(TypeError("not a sequence"))
            if len(row) != len(rows[0]):
                found = f"of length {len(rows[0])} at dim {dim} (got {len(row)})"
                raise refusal(ValueError(f"expected sequence {found}"))
        check_even([item for row in rows for item in row], dim + 1)


@operation()
def tensor(
    data: Any, *, dtype: dtype | None = None, device: Any = None, requires_grad: bool = False
) -> Tensor:
    """A copy of the data, with no history."""
    if isinstance(data, Tensor | np.ndarray):
        x = data if isinstance(data, Tensor) else from_numpy(data)
        return made(x._array.copy("K"), dtype or x.dtype, device, requires_grad)
    kinds: set[_dtypes.dtype] = set()
    numbers = plain(data, kinds)
    check_even([numbers])
    kind = kinds.pop() if kinds else float32
    for other in kinds:
        kind = promote_types(kind, other)
    array = np.array(numbers)
    if dtype and dtype.rank == _dtypes.INTEGER and array.size:
        fitted(array.min().item(), dtype), fitted(array.max().item(), dtype)
    return made(array, dtype or kind, device, requires_grad)


@operation()
def as_tensor(data: Any, dtype: dtype | None = None, device: Any = None) -> Tensor:
    data = from_numpy(data) if isinstance(data, np.ndarray) else data
    if isinstance(data, Tensor):
        return data.to(device, dtype)
    return tensor(data, dtype=dtype, device=device)


@operation()
def from_numpy(ndarray: np.ndarray) -> Tensor:
    if any(step < 0 for step in ndarray.strides):
        raise refusal(ValueError("At least one stride in the given numpy array is negative"))
    return wrap(ndarray)


@operation()
def new_tensor(
    input: Tensor,
    data: Any,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    return tensor(data, dtype=dtype or input.dtype, device=device, requires_grad=requires_grad)


def offer_filler(name: str, fill: Callable[[tuple[int, ...], dtype], Array]) -> None:
    """Offer `torch.zeros`, `torch.zeros_like` and `x.new_zeros`, or the same of another name."""

    def fresh(
        size: Sequence[int],
        *,
        dtype: dtype | None = None,
        device: Any = None,
        requires_grad: bool = False,
    ) -> Tensor:
        return made(fill(valid(size), dtype or float32), dtype or float32, device, requires_grad)

    def like(
        input: Tensor,
        *,
        dtype: dtype | None = None,
        device: Any = None,
        requires_grad: bool = False,
    ) -> Tensor:
        array = laid_out_like(fill(input.shape, dtype or input.dtype), [input._array])
        return made(array, dtype or input.dtype, device, requires_grad)

    def new(
        input: Tensor,
        size: Sequence[int],
        *,
        dtype: dtype | None = None,
        device: Any = None,
        requires_grad: bool = False,
    ) -> Tensor:
        return fresh(size, dtype=dtype or input.dtype, device=device, requires_grad=requires_grad)

    like.__name__ = f"{name}_like"
    offer(fresh, name, shape_at=0)
    offer(like, f"{name}_like")
    offer(new, f"new_{name}", shape_at=1)


def unset(shape: tuple[int, ...], kind: dtype) -> Array:
    """PyTorch leaves whatever was in memory. NaN lets no answer count on zeros."""
    return np.full(shape, np.nan if kind.is_floating_point else 99, kind.numpy)


offer_filler("zeros", lambda shape, kind: np.zeros(shape, kind.numpy))
offer_filler("ones", lambda shape, kind: np.ones(shape, kind.numpy))
offer_filler("empty", unset)


@operation()
def full(
    size: Sequence[int],
    fill_value: float,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    kind = dtype or of_number(fill_value)
    return made(np.full(valid(size), fitted(fill_value, kind)), kind, device, requires_grad)


@operation()
def full_like(
    input: Tensor,
    fill_value: float,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    kind = dtype or input.dtype
    array = laid_out_like(np.full(input.shape, fitted(fill_value, kind)), [input._array])
    return made(array, kind, device, requires_grad)


@operation()
def new_full(
    input: Tensor,
    size: Sequence[int],
    fill_value: float,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    kind = dtype or input.dtype
    return full(size, fill_value, dtype=kind, device=device, requires_grad=requires_grad)


@operation()
def eye(
    n: int,
    m: int | None = None,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    rows, columns = valid([n, n if m is None else m])
    return made(np.eye(rows, columns), dtype or float32, device, requires_grad)


@operation()
def arange(
    start: float | None = None,
    end: float | None = None,
    step: float | None = None,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    if step is None and (start is None or end is None):
        start, end = 0, start if end is None else end
    if start is None or end is None:
        raise refusal(TypeError("arange() takes (end), (start, end) or (start, end, step)"))
    step = 1 if step is None else step
    if step == 0:
        raise RuntimeError("step must be nonzero")
    if (end - start) * step < 0:
        raise RuntimeError("upper bound and lower bound inconsistent with step sign")
    kind = dtype or (int64 if isinstance(start + end + step, int) else float32)
    if kind.rank < _dtypes.FLOATING and (
        kind.rank == _dtypes.BOOLEAN or start % 1 or step % 1 or end % 1
    ):
        raise NotInThePage(f"`arange` of these numbers as {kind}")
    steps = np.arange(math.ceil((end - start) / step), dtype=np.int64)
    return made(start + step * steps, kind, device, requires_grad)


@operation()
def linspace(
    start: float,
    end: float,
    steps: int,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    if dtype and not dtype.is_floating_point:
        raise NotInThePage(f"evenly spaced numbers as {dtype}")
    return made(np.linspace(start, end, valid([steps])[0]), dtype or float32, device, requires_grad)


@operation()
def logspace(
    start: float,
    end: float,
    steps: int,
    base: float = 10.0,
    *,
    dtype: dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    kind = linspace(start, end, steps, dtype=dtype).dtype
    return made(base ** np.linspace(start, end, steps), kind, device, requires_grad)


def offer_places(name: str, cut: Callable[..., Array]) -> None:
    def places(
        row: int, col: int, offset: int = 0, *, dtype: dtype = int64, device: Any = None
    ) -> Tensor:
        found = np.array(cut(np.ones(valid([row, col])), offset).nonzero())
        return made(found, dtype, device, requires_grad=False)

    offer(places, name)


offer_places("tril_indices", np.tril)
offer_places("triu_indices", np.triu)


def typed(kind: dtype, *given: Any) -> Tensor:
    """The old constructors, such as `torch.LongTensor`, which take data or else a shape."""
    if len(given) == 1 and not isinstance(given[0], int | Size):
        if isinstance(given[0], Tensor | float):
            raise NotInThePage(f"`torch.{kind.title}Tensor` of a tensor or a float")
        return tensor(given[0], dtype=kind)
    return FUNCTIONS["empty"](*given or [0], dtype=kind)


class TensorType:
    """`torch.FloatTensor` and its like, which are also given to `isinstance` and `x.type`."""

    def __init__(self, kind: dtype):
        self.dtype = kind

    @public
    def __call__(self, *given: Any) -> Tensor:
        return typed(self.dtype, *given)

    def __instancecheck__(self, x: object) -> bool:
        return isinstance(x, Tensor) and x.dtype is self.dtype


def initialise(self: Tensor, *given: Any) -> None:
    vars(self).update(vars(typed(float32, *given)))


offer(initialise, "__init__")
FUNCTIONS.update({f"{x.title}Tensor": TensorType(x) for x in _dtypes.ALL if not x.is_complex})
