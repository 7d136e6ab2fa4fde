"""The key–value cache: the decoder, run on the newest token alone.

The causal mask means that a token's keys and values never change once they are computed, so they
can be kept. The paper does not describe this; it changes the work, and not the result.

A sentence's beams share one cache. Every step adds one key for each beam, and a mask lets a beam
see only the keys of its own past. When beams change places, only that mask is rearranged.
"""

from functools import partial
from typing import cast

import torch
from torch import Tensor

from annotated_transformer.inference import fast
from annotated_transformer.inference.shelf import Shelf
from annotated_transformer.model import (
    MultiHeadAttention,
    Transformer,
    merge_heads,
    padding_mask,
    split_heads,
)
from annotated_transformer.model.layers import DecoderLayer


class CachedAttention:
    """A MultiHeadAttention, and the keys and values that it has been given so far."""

    def __init__(self, module: MultiHeadAttention, spare: int = 0):
        self.module = module
        self.k, self.v = Shelf(spare), Shelf(spare)  # (batch, h, keys, d_k or d_v)

    def add(self, x: Tensor) -> None:
        """Keep the keys and values of x, (batch, new keys, d_model)."""
        module = self.module
        self.k.append(split_heads(module.w_k(x), module.h))
        self.v.append(split_heads(module.w_v(x), module.h))

    def attend(self, x: Tensor, mask: Tensor) -> Tensor:
        """Queries from x, (batch, beams, d_model), over everything that has been kept."""
        module = self.module
        q = split_heads(module.w_q(x), module.h)
        heads, _ = module.attention(q, self.k.contents, self.v.contents, mask)
        return module.w_o(merge_heads(heads))

    def add_and_attend(self, x: Tensor, mask: Tensor) -> Tensor:
        """Self-attention: the new tokens are keys as well as queries."""
        self.add(x)
        return self.attend(x, mask)


class CachedDecoder:
    """Encodes `source`, (batch, m), once. Then each `step` reads one more target token."""

    def __init__(self, model: Transformer, source: Tensor):
        self.model = model
        self.position = 0
        self.source_mask = padding_mask(source)
        self.past = self.source_mask.new_empty(len(source), 1, 0)  # (batch, beams, keys)
        self.layers = cast(list[DecoderLayer], list(model.decoder.layers))
        steps = source.size(1)  # a translation is about as long as its source
        self.own = [CachedAttention(layer.self_attention, spare=steps) for layer in self.layers]
        self.cross = [CachedAttention(layer.cross_attention) for layer in self.layers]
        memory = model.encode(source)
        for attention in self.cross:
            attention.add(memory)

    def step(self, tokens: Tensor) -> Tensor:
        """Each beam's newest token, (batch, beams) → logits of the next, (batch, beams, vocab)."""
        model = self.model
        batch, beams = tokens.shape
        itself = torch.eye(beams, dtype=torch.bool, device=tokens.device).expand(batch, -1, -1)
        self.past = torch.cat([self.past.expand(-1, beams, -1), itself], dim=2)

        y = model.positions(model.embedding(tokens.reshape(-1, 1)), start=self.position)
        y = y.view(batch, beams, -1)  # the beams stand where a sentence's n queries would
        y = self.through_layers(y)
        self.position += 1
        return fast.linear(model.decoder.norm(y), model.embedding.weight)

    def through_layers(self, y: Tensor) -> Tensor:
        """`DecoderLayer.forward`, N times, with each attention's keys and values from its cache."""
        for layer, own, cross in zip(self.layers, self.own, self.cross, strict=True):
            y = layer.residuals[0](y, partial(own.add_and_attend, mask=self.past[:, None]))
            y = layer.residuals[1](y, partial(cross.attend, mask=self.source_mask))
            y = layer.residuals[2](y, layer.feed_forward)
        return y

    def follow(self, parents: Tensor) -> None:
        """Beam j of sentence i now continues what was beam `parents[i, j]`."""
        self.past = self.past.take_along_dim(parents[:, :, None], dim=1)

    def keep(self, rows: Tensor) -> None:
        """Drop every sentence but those at the indices `rows`, which take that order."""
        self.source_mask, self.past = self.source_mask[rows], self.past[rows]
        for attention in self.own + self.cross:
            attention.k.keep(rows)
            attention.v.keep(rows)
