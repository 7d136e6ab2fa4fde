"""What training makes small (§5.4)."""

import torch
from torch import Tensor

from annotated_transformer.model import PAD


def label_smoothed_loss(logits: Tensor, target: Tensor, smoothing: float = 0.1) -> Tensor:
    """Cross-entropy against a softened target, as a mean over the tokens that are not padding.

    logits is (..., vocab_size) and target is (...). The target keeps 1 − ε for the right token,
    and ε is shared out over the whole vocabulary.
    """
    log_p = logits.log_softmax(dim=-1)
    right = log_p.gather(-1, target[..., None]).squeeze(-1)
    loss = -(1 - smoothing) * right - smoothing * log_p.mean(dim=-1)
    real = target != PAD
    return loss.where(real, 0).sum() / real.sum()


def next_token_loss(logits: Tensor, target: Tensor, smoothing: float = 0.0) -> Tensor:
    """The same for running text (chapter 22), in which token 0 counts like any other."""
    rows, right = logits.flatten(0, -2), target.flatten()
    return torch.nn.functional.cross_entropy(rows, right, label_smoothing=smoothing)


def disagreement(logits_a: Tensor, logits_b: Tensor) -> Tensor:
    """The mean of KL(a‖b) and KL(b‖a), averaged over rows of (rows, vocab_size).

    Not in the paper. Between two dropout passes over one batch, this is R-Drop's consistency loss.
    """
    log_a, log_b = logits_a.log_softmax(dim=-1), logits_b.log_softmax(dim=-1)
    return torch.sum((log_a.exp() - log_b.exp()) * (log_a - log_b), dim=-1).mean() / 2
