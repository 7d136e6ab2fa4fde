"""The lengths of vectors, under their newer names."""

from . import _reductions
from ._calls import Dims, public
from ._dtypes import dtype
from ._missing import NotInThePage, rest_of
from ._tensor import Tensor


@public
def vector_norm(
    input: Tensor,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtype | None = None,
) -> Tensor:
    return _reductions.norm(input, ord, dim, keepdim, dtype)


@public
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


__getattr__ = rest_of("torch.linalg")
