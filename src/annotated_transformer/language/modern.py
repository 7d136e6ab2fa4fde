"""What today's language models changed in the paper's layer (chapter 23)."""

import torch
from torch import Tensor, nn

from annotated_transformer.model import (
    Cache,
    Embedding,
    ModelConfig,
    MultiHeadAttention,
    merge_heads,
    split_heads,
)


class RMSNorm(nn.Module):
    """LayerNorm with no mean taken away and no bias added (Zhang and Sennrich, 2019)."""

    def __init__(self, d_model: int, eps: float = 1e-5):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(d_model))
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        mean_square = (x * x).mean(dim=-1, keepdim=True)
        return x * (mean_square + self.eps).rsqrt() * self.weight


def rotate(x: Tensor, positions: Tensor, base: float = 10000.0) -> Tensor:
    """Rotary positions (Su et al., 2021): x is (..., n, d_k), and positions is (..., n).

    Features 2i and 2i + 1 are a point in a plane. It is turned by the angle of §3.5's sinusoids.
    """
    d_k = x.size(-1)
    two_i = torch.arange(0, d_k, 2, device=x.device)
    angles = positions[..., None] / base ** (two_i / d_k)  # (..., n, d_k / 2)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    a, b = x[..., 0::2], x[..., 1::2]
    return torch.stack([a * cos - b * sin, a * sin + b * cos], dim=-1).flatten(-2)


class SwiGLU(nn.Module):
    """(SiLU(xW_gate) ⊙ xW₁)W₂: a feed-forward network with a gate (Shazeer, 2020)."""

    def __init__(self, d_model: int, d_ff: int):
        super().__init__()
        self.w_gate = nn.Linear(d_model, d_ff, bias=False)
        self.w_1 = nn.Linear(d_model, d_ff, bias=False)
        self.w_2 = nn.Linear(d_ff, d_model, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.w_2(nn.functional.silu(self.w_gate(x)) * self.w_1(x))


def sliding_window(mask: Tensor, window: int) -> Tensor:
    """Of the keys that a causal mask lets each query see, keep the last `window`."""
    seen_so_far = mask.cumsum(dim=-1)
    return mask & (seen_so_far > seen_so_far[..., -1:] - window)


class ModernAttention(MultiHeadAttention):
    """Self-attention with three changes, each of which is off if its setting is None.

    Queries and keys are rotated with `rotary_base`. The h heads share `groups` sets of keys and
    values (Ainslie et al., 2023). If it is `causal`, a query sees just the last `window` keys.
    """

    def __init__(
        self,
        config: ModelConfig,
        *,
        causal: bool = True,
        rotary_base: float | None = None,
        groups: int | None = None,
        window: int | None = None,
    ):
        super().__init__(config.d_model, config.h, config.d_k, config.d_v)
        self.causal, self.rotary_base, self.window = causal, rotary_base, window
        self.groups = self.h if groups is None else groups
        d_k, d_v = self.w_k.out_features // self.h, self.w_v.out_features // self.h
        if self.groups < 1 or self.h % self.groups:
            raise ValueError(f"h = {self.h} heads cannot be shared equally among {groups} groups")
        if rotary_base and d_k % 2:
            raise ValueError(f"rotary positions turn pairs of features, and d_k = {d_k} is odd")
        if window is not None and window < 1:
            raise ValueError(f"a window holds at least 1 key, not {window}")
        self.w_k = nn.Linear(config.d_model, self.groups * d_k)
        self.w_v = nn.Linear(config.d_model, self.groups * d_v)

    def forward(
        self, x: Tensor, memory: Tensor, mask: Tensor | None = None, cache: Cache | None = None
    ) -> Tensor:
        if memory is not x or mask is None or mask.dim() == 3:
            raise ValueError("pass x twice, and a mask of (n, m) or (batch, 1, n, m)")
        q = split_heads(self.w_q(x), self.h)  # (batch, h, n, d_k)
        k = split_heads(self.w_k(x), self.groups)  # (batch, groups, n, d_k)
        v = split_heads(self.w_v(x), self.groups)  # (batch, groups, n, d_v)
        if self.rotary_base:
            # A query that sees i + 1 keys stands at position i, whatever is cached or padded.
            at = mask.sum(dim=-1) - 1 if self.causal else torch.arange(x.size(1), device=x.device)
            q, k = rotate(q, at, self.rotary_base), rotate(k, at, self.rotary_base)
        if cache:
            k, v = cache.append(self, k, v)  # kept once for each group: that is the saving
        if self.groups < self.h:
            k, v = (t.repeat_interleave(self.h // self.groups, dim=1) for t in (k, v))
        if self.window and self.causal:
            mask = sliding_window(mask, self.window)
        heads, _ = self.attention(q, k, v, mask)
        return self.w_o(merge_heads(heads))


class ModernEmbedding(Embedding):
    """The paper's embedding is `scaled` by √d_model, and `tied` to the logits (§3.4).

    GPT-2, BERT and Llama do not scale it, and many larger models score with a second matrix.
    """

    def __init__(self, vocab_size: int, d_model: int, *, scaled: bool, tied: bool):
        super().__init__(vocab_size, d_model)
        self.scaled = scaled
        self.output = None if tied else nn.Linear(d_model, vocab_size, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        if self.scaled:
            return super().forward(tokens)
        return nn.functional.embedding(tokens, self.weight)

    def logits(self, x: Tensor) -> Tensor:
        return super().logits(x) if self.output is None else self.output(x)
