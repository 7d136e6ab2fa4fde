"""The cached decoder, with its layers written as one run of tensor operations.

A step of a search is small, so the calls and the copies between modules are a good part of it.
Here the weights are read directly, and sums are made in place. Nothing can be differentiated.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.inference.cache import CachedAttention, CachedDecoder
from annotated_transformer.inference.fast import add_linear, linear
from annotated_transformer.model import (
    DecoderLayer,
    FeedForward,
    MultiHeadAttention,
    Residual,
    Transformer,
    merge_heads,
    split_heads,
)
from annotated_transformer.model.attention import Attention

OUR_PARTS = {DecoderLayer, Residual, MultiHeadAttention, Attention, FeedForward}
TORCH_PARTS = {nn.ModuleList, nn.Linear, nn.LayerNorm, nn.Dropout, nn.ReLU, nn.GELU}


def start_decoder(model: Transformer, source: Tensor) -> CachedDecoder:
    """The lean decoder on a CPU, unless it would pass over something that was asked for."""
    lean = (
        source.is_cpu
        and not torch.is_autocast_enabled("cpu")
        and not model.config.pre_norm
        and model.config.d_k == model.config.d_v
        and all(map(untouched, model.decoder.layers.modules()))
    )
    return (LeanDecoder if lean else CachedDecoder)(model, source)


def untouched(part: nn.Module) -> bool:
    """Whether a module is still what `DecoderLayer` made, and no hook is watching it."""
    forward = vars(part).get("forward")  # `fast_linears` sets one that changes nothing
    return (
        type(part) in OUR_PARTS | TORCH_PARTS
        and getattr(part, "bias", True) is not None
        and (forward is None or getattr(forward, "func", None) is linear)
        and not (part._forward_hooks or part._forward_pre_hooks)
    )


class LeanDecoder(CachedDecoder):
    """`CachedDecoder`, for the paper's own layers with dropout off."""

    def __init__(self, model: Transformer, source: Tensor):
        super().__init__(model, source)
        self.w_qkv = [joined(layer.self_attention) for layer in self.layers]

    def through_layers(self, y: Tensor) -> Tensor:
        own_bias, source_bias = (
            torch.where(mask, 0.0, -math.inf).to(y.dtype)
            for mask in (self.past[:, None], self.source_mask)
        )
        y = y.clone()  # it will be overwritten, and a hook on the embeddings may have kept it
        for layer, w_qkv, own, cross in zip(
            self.layers, self.w_qkv, self.own, self.cross, strict=True
        ):
            q, k, v = split_heads(linear(y, *w_qkv), 3 * own.module.h).chunk(3, dim=1)
            own.k.append(k)
            own.v.append(v)
            y = add_and_norm(y, attend(q, own, own_bias), own.module.w_o, layer.residuals[0])

            q = linear(y, cross.module.w_q.weight, cross.module.w_q.bias)
            heads = attend(split_heads(q, cross.module.h), cross, source_bias)
            y = add_and_norm(y, heads, cross.module.w_o, layer.residuals[1])

            network = layer.feed_forward
            hidden = network.activation(linear(y, network.w_1.weight, network.w_1.bias))
            y = add_and_norm(y, hidden, network.w_2, layer.residuals[2])
        return y


def joined(attention: MultiHeadAttention) -> tuple[Tensor, Tensor]:
    """The weight and bias of one product that makes the queries, the keys and the values."""
    parts = attention.w_q, attention.w_k, attention.w_v
    return torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])


def attend(q: Tensor, cache: CachedAttention, bias: Tensor) -> Tensor:
    """Eq. 1 and Concat. The mask comes as `bias`: 0 where a query may attend, and −∞ elsewhere."""
    scores = q @ cache.k.contents.mT
    torch.add(bias, scores, alpha=q.size(-1) ** -0.5, out=scores)
    return merge_heads(torch.softmax(scores, dim=-1, out=scores) @ cache.v.contents)


def add_and_norm(y: Tensor, x: Tensor, last: nn.Linear, residual: Any) -> Tensor:
    """LayerNorm(y + last(x)), where `last` is the product that ends a sublayer. Overwrites y."""
    norm = residual.norm
    y = add_linear(y, x, last.weight, last.bias)
    return nn.functional.layer_norm(y, norm.normalized_shape, norm.weight, norm.bias, norm.eps)
