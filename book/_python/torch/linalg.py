"""The lengths of vectors, under their newer names."""

import functools

from . import _reductions
from ._arguments import Dims
from ._calls import public
from ._dtypes import dtype
from ._missing import NotInThePage, rest_of
from ._tensor import Tensor

native = functools.partial(public, native=True)


@native
def vector_norm(
    input: Tensor,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtype | None = None,
) -> Tensor:
    return _reductions.norm(input, ord, dim, keepdim, dtype)


@native
def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtype | None = None,
) -> Tensor:
    along_one_axis = isinstance(dim, int) or (dim is None and input.ndim == 1)
    if isinstance(ord, str) or not (along_one_axis or (ord is None and dim is None)):
        raise NotInThePage("the norms of matrices")
    return _reductions.norm(input, ord, dim, keepdim, dtype)


@native
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    if x.dtype is not y.dtype or not x.dtype.is_floating_point:
        raise RuntimeError("linalg.vecdot: Expected x and y to have one floating point dtype")
    return (x * y).sum(dim)


__getattr__ = rest_of("torch.linalg")
