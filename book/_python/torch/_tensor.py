"""A tensor is a NumPy array, and a place in the graph if it needs a gradient.

Its methods, such as `sum`, are added by `@operation`, in the files that define them.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dtypes
from ._dtypes import Array
from ._missing import NotInThePage, lacks

if TYPE_CHECKING:
    from ._graph import Node


class Size(tuple[int, ...]):
    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return Size(part) if isinstance(index, slice) else part

    def __add__(self, other: Any) -> Any:
        return Size(super().__add__(other))

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


class Version:
    """How often some memory has been written to. All the tensors that share it share this."""

    count = 0


class Tensor:
    _array: Array
    _version: Version
    _node: "Node | None" = None  # read it with `node_of`
    _grad: "Tensor | None" = None

    # A view shares the memory of its base. `_look` makes the view's array from the base's.
    _base: "Tensor | None" = None
    _look: Callable[[Array], Array]
    _seen = 0  # the version at which the view's node was made
    _untracked = ""  # why PyTorch could not follow a gradient through a write to this view

    device = _dtypes.device("cpu")
    layout = _dtypes.strided
    is_cpu, is_cuda, is_meta, is_sparse = True, False, False, False
    __array_priority__ = 1000  # in `array * tensor`, NumPy lets the tensor decide

    @property
    def shape(self) -> Size:
        return Size(self._array.shape)

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def dtype(self) -> _dtypes.dtype:
        return _dtypes.FROM_NUMPY[self._array.dtype]

    def __hash__(self) -> int:
        return id(self)

    def __getattr__(self, name: str) -> Any:
        lacks("Tensor", name, f"{type(self).__name__!r} object")

    if TYPE_CHECKING:  # `_operators.py` and `_indexing.py` add these

        def __getitem__(self, other: Any) -> "Tensor": ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __neg__(self) -> "Tensor": ...
        def __len__(self) -> int: ...

        __add__ = __sub__ = __mul__ = __rmul__ = __truediv__ = __pow__ = __matmul__ = __getitem__
        __invert__ = __neg__


def wrap(array: Any, version: Version | None = None) -> Tensor:
    """A tensor on this very array. It is no part of any graph."""
    tensor = object.__new__(Tensor)
    tensor._array = np.asarray(array)  # NumPy gives a scalar where PyTorch has no axes
    tensor._version = version or Version()
    if tensor._array.dtype not in _dtypes.FROM_NUMPY:
        raise NotInThePage(f"tensors of {tensor._array.dtype}")
    return tensor
