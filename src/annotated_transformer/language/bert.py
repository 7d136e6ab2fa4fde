"""The other half: the paper's encoder as BERT (Devlin et al., 2019), which fills in blanks."""

import torch
from torch import Tensor, nn

from annotated_transformer.model import (
    Embedding,
    Encoder,
    ModelConfig,
    PositionalEncoding,
    padding_mask,
)


class MaskedLanguageModel(nn.Module):
    """An encoder, and a small network that turns each of its outputs into logits."""

    def __init__(self, config: ModelConfig):
        super().__init__()
        self.config = config
        self.embedding = Embedding(config.vocab_size, config.d_model)
        self.positions = PositionalEncoding(config)
        self.norm = nn.LayerNorm(config.d_model, eps=config.eps)
        self.encoder = Encoder(config)
        self.top = nn.Sequential(
            nn.Linear(config.d_model, config.d_model),
            nn.GELU(),
            nn.LayerNorm(config.d_model, eps=config.eps),
        )
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, m) → (batch, m, vocab_size): the logits of the token at each position itself."""
        x = self.norm(self.positions(self.embedding(tokens)))
        x = self.encoder(x, padding_mask(tokens))  # no causal mask: it reads both ways
        return self.embedding.logits(self.top(x)) + self.bias
