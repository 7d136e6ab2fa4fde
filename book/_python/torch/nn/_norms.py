"""LayerNorm and its relatives."""

import math
from collections.abc import Sequence

import numpy as np

from .._arguments import Dims
from .._calls import public
from .._dtypes import Array, finfo, float64, widened
from .._elementwise import float_of
from .._graph import record
from .._missing import NotInThePage
from .._tensor import Tensor


def last_axes(x: Tensor, shape: Sequence[int], *weights: Tensor | None) -> tuple[int, ...]:
    """The axes that a norm runs over."""
    if not shape:
        raise RuntimeError("Expected normalized_shape to be at least 1-dimensional")
    if x.shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"Given normalized_shape={list(shape)}, expected input with shape"
            f" [*, {', '.join(map(str, shape))}], but got input of size{list(x.shape)}"
        )
    if any(w is not None and w.shape != shape for w in weights):
        raise RuntimeError("Expected weight and bias to be of same shape as normalized_shape")
    return tuple(range(-len(shape), 0))


@public
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    over, kind = last_axes(input, normalized_shape, weight, bias), float_of("layer_norm", input)
    if any(w is not None and w.dtype is not kind for w in (weight, bias)):
        if kind.itemsize == 2:
            raise NotInThePage("`layer_norm` of float16 with wider weights")
        raise RuntimeError("mixed dtype (CPU): expect parameter to have scalar type of Float")

    def mean(a: Array) -> Array:
        return a.sum(over, keepdims=True) / math.prod(normalized_shape)

    a = widened(input._array)
    centred = a - mean(a)
    deviation = np.sqrt(mean(centred**2) + eps)
    y = centred / deviation

    def rule(g: Array, a: Array) -> Array:  # exercise 25.2
        return (g - mean(g) - y * mean(g * y)) / deviation

    result = record(y.astype(kind.numpy, order="C"), (input, rule, input))
    result = result if weight is None else result * weight
    return result if bias is None else result + bias


@public
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    over, kind = last_axes(input, normalized_shape, weight), float_of("rms_norm", input)
    x = input if kind is float64 else input.float()
    y = x * ((x * x).mean(over, True) + (finfo(x.dtype).eps if eps is None else eps)).rsqrt()
    return (y if weight is None else y * weight).to(kind)


@public
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    return input / input.norm(p, dim, keepdim=True).clamp_min(eps)
