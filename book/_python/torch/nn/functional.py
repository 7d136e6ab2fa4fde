"""What the layers compute. Most of it is written with other operations, and so needs no rule."""

import math
from collections.abc import Sequence

import numpy as np

from .._arithmetic import add
from .._calls import FUNCTIONS, Dims, public
from .._creation import full
from .._dtypes import Array, boolean, dtype, finfo, float64, int32, int64, widened
from .._elementwise import elementwise
from .._functions import erf_of, sigmoid_of
from .._graph import record
from .._missing import NotInThePage, refusal, rest_of
from .._products import matmul
from .._shapes import in_order
from .._tensor import Tensor, wrap
from .._views import T
from ..random import source
from ._losses import cross_entropy as cross_entropy
from ._losses import nll_loss as nll_loss

tanh, sigmoid = FUNCTIONS["tanh"], FUNCTIONS["sigmoid"]


def float_of(name: str, x: Tensor) -> dtype:
    if not x.dtype.is_floating_point:
        raise NotImplementedError(f"\"{name}\" not implemented for '{x.dtype.title}'")
    return x.dtype


@public
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return input.relu_() if inplace else input.relu()


@public
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    if inplace or input.dtype is boolean:
        raise NotInThePage("this form of `relu6`")
    return elementwise(
        lambda a: a.clip(0, 6),
        input.dtype,
        [input],
        lambda g, a: np.where((a <= 0) | (a >= 6), 0, g),
    )


@public
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    if inplace:
        raise NotInThePage("the argument `inplace` of `leaky_relu`")
    float_of("leaky_relu", input)
    return input.where(input.gt(0), input * negative_slope)


@public
def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    kind = float_of("gelu", input)
    if approximate == "tanh":
        return 0.5 * input * ((math.sqrt(2 / math.pi) * (input + 0.044715 * input**3)).tanh() + 1)
    if approximate != "none":
        raise RuntimeError("approximate argument must be either none or tanh.")

    def below(a: Array) -> Array:
        return (1 + erf_of(a / math.sqrt(2))) / 2

    def rule(g: Array, a: Array) -> Array:
        return g * (below(a) + a * np.exp(-a * a / 2) / math.sqrt(2 * math.pi))

    return elementwise(lambda a: a * below(a), kind, [input], rule)


@public
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    if inplace:
        raise NotInThePage("the argument `inplace` of `silu`")

    def rule(g: Array, a: Array) -> Array:
        return g * sigmoid_of(a) * (1 + a * (1 - sigmoid_of(a)))

    return elementwise(lambda a: a * sigmoid_of(a), float_of("silu", input), [input], rule)


def chosen_axis(x: Tensor, dim: int | None) -> int:
    """With no `dim`, PyTorch still takes the axis that it always did. It is not the last."""
    return dim if dim is not None else 0 if x.ndim in (0, 1, 3) else 1


@public
def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None
) -> Tensor:
    return input.softmax(chosen_axis(input, dim), dtype)


@public
def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None
) -> Tensor:
    return input.log_softmax(chosen_axis(input, dim), dtype)


@public
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if weight.ndim > 2 or (bias is not None and (bias.ndim > 1 or bias.dtype is not weight.dtype)):
        raise NotInThePage("`linear` with such a weight or bias")
    if input.dtype is not weight.dtype:
        raise RuntimeError(
            f"mat1 and mat2 must have the same dtype, but got {input.dtype.title} and"
            f" {weight.dtype.title}"
        )
    product = matmul(input, T(weight))
    return product if bias is None else add(product, bias)


@public
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    if max_norm is not None or scale_grad_by_freq or sparse:
        raise NotInThePage("`embedding` with `max_norm`, `scale_grad_by_freq` or `sparse`")
    if weight.ndim != 2:
        raise RuntimeError("'weight' must be 2-D")
    if input.dtype not in (int32, int64):
        raise RuntimeError(
            "Expected tensor for argument #1 'indices' to have one of the following scalar types:"
            f" Long, Int; but got {input.type()} instead (while checking arguments for embedding)"
        )
    rows = weight.index_select(0, input.flatten()).reshape(*input.shape, weight.shape[1])
    if padding_idx is None:
        return rows
    if not -len(weight) <= padding_idx < len(weight):
        raise refusal(AssertionError("Padding_idx must be within num_embeddings"))
    return rows.detach().where(input.eq(padding_idx % len(weight))[..., None], rows)


@public
def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    if input.dtype is not int64:
        raise RuntimeError("one_hot is only applicable to index tensor of type LongTensor.")
    ids = input._array
    n = ids.max() + 1 if num_classes == -1 else num_classes
    if (ids < 0).any():
        raise RuntimeError("Class values must be non-negative.")
    if (ids >= n).any():
        raise RuntimeError("Class values must be smaller than num_classes.")
    return wrap(in_order(ids[..., None] == np.arange(n)).astype(np.int64))


def last_axes(x: Tensor, shape: Sequence[int], *weights: Tensor | None) -> tuple[int, ...]:
    """The axes that a norm runs over."""
    if not shape or x.shape[-len(shape) :] != shape:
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


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise refusal(ValueError(f"dropout probability has to be between 0 and 1, but got {p}"))


@public
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    check_probability(p)
    if not training or p == 0:
        return input
    kept = source.uniform(input.numel(), float64).reshape(input.shape) < 1 - p
    scale = wrap(np.asarray(kept / (1 - p) if p < 1 else kept, float_of("dropout", input).numpy))
    return input.mul_(scale) if inplace else input * scale


@public
def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """`pad` holds (before, after) for the last axis, then for the one before it, and so on."""
    if mode != "constant":
        raise NotInThePage(f"padding in the mode {mode!r}")
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError("Padding length must be even, and at most twice the input's dimension")
    pairs = [(0, 0)] * (input.ndim - len(pad) // 2) + list(zip(pad[::2], pad[1::2]))[::-1]
    for dim, (before, after) in enumerate(pairs):  # a negative amount cuts
        start = max(-before, 0)
        input = input.narrow(dim, start, input.shape[dim] - start - max(-after, 0))
    pairs = [(max(before, 0), max(after, 0)) for before, after in pairs]
    result = full(
        [a + n + b for n, (a, b) in zip(input.shape, pairs)], value or 0, dtype=input.dtype
    )
    result[tuple(slice(a, a + n) for n, (a, _) in zip(input.shape, pairs))] = input
    return result


@public
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    if enable_gqa or (is_causal and attn_mask is not None):
        raise NotInThePage("attention with `enable_gqa`, or with both `is_causal` and a mask")
    if min(query.ndim, key.ndim, value.ndim) < 2:
        raise RuntimeError("Expected query, key, and value to all be at least 2 dimensional")
    float_of("scaled_dot_product_attention", query)
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        attn_mask = full(scores.shape[-2:], True).tril()
    if attn_mask is not None:
        if attn_mask.dtype is boolean:
            attn_mask = full((), 0, dtype=query.dtype).where(attn_mask, -math.inf)
        elif not attn_mask.dtype.is_floating_point:
            raise RuntimeError("Expected attn_mask dtype to be bool or float")
        scores += attn_mask
    blind = scores.isneginf().all(-1, True)  # a query that may see no key gets zeros
    weights = scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)
    return dropout(weights, dropout_p) @ value


__getattr__ = rest_of("torch.nn.functional")
