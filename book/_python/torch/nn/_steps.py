"""A model's other steps. Most are written with other operations, and so need no rule."""

import math
from collections.abc import Sequence

import numpy as np

from .._arithmetic import add
from .._calls import public
from .._creation import full
from .._dtypes import boolean, float16, float64, int32, int64
from .._elementwise import float_of
from .._graph import RESULT, record
from .._missing import NotInThePage, refusal
from .._products import matmul
from .._random import source
from .._shapes import in_order, laid_out_like
from .._tensor import Tensor, wrap
from .._views import T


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
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise refusal(AssertionError("Padding_idx must be within num_embeddings"))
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
    if not query.dtype.is_floating_point:
        raise RuntimeError(f"expected scalar type Float but found {query.dtype.title}")
    if query.dtype is key.dtype is value.dtype is float16:
        raise NotInThePage("`scaled_dot_product_attention` in float16")
    scores = query * (query.shape[-1] ** -0.5 if scale is None else scale) @ key.mT.clone()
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
    output = dropout(weights, dropout_p) @ value
    parts = query, key, value
    plain = all(x.ndim == 4 and x.stride(-1) == 1 for x in parts) and not dropout_p
    if plain and key.shape == value.shape and key.shape[:2] == query.shape[:2]:
        # PyTorch then runs chapter 24's kernel, which keeps the query's order and saves all four.
        rule = (output, lambda g, *saved: g, *parts, RESULT)
        return record(laid_out_like(output._array, [query._array]), rule)
    return output
