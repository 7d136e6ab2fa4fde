"""From a batch to its loss. Every fast path of training is chosen here."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.machine.device import device_of
from annotated_transformer.machine.swaps import Swaps
from annotated_transformer.text.batches import IGNORED, AnyBatch, padding_of
from annotated_transformer.training import loss as taught
from annotated_transformer.training.extra import reported_losses
from annotated_transformer.training.fast.deferred import Deferred, deferring
from annotated_transformer.training.fast.dropout import cheap_dropout
from annotated_transformer.training.fast.sliced import sliced_loss


class Objective(nn.Module):
    """The loss of a batch, summed over its real tokens. With `plain`, no fast path is used."""

    def __init__(self, model: Any, dtype: torch.dtype, smoothing: float, plain: bool = False):
        super().__init__()
        self.model, self.dtype, self.smoothing, self.plain = model, dtype, smoothing, plain
        self.fast = device_of(model).type == "cpu" and not plain

    def forward(self, batch: AnyBatch, consistency: float = 0.0) -> Tensor:
        """With `consistency`, the batch goes through twice, and disagreement costs that much."""
        *inputs, target = batch
        passes, padding = 2 if consistency else 1, padding_of(batch)
        with self.fast_operations(), reported_losses() as extra:
            logits = self.model(*(torch.cat([tokens] * passes) for tokens in inputs))
        loss_of = partial(summed_loss, padding, self.smoothing, consistency)
        if isinstance(logits, Deferred) and logits.factors:  # nothing has read them
            loss = sliced_loss(*logits.factors, target, loss_of)
        else:
            loss = loss_of(logits.float(), target)
        return loss + sum(extra) * (target != padding).sum()

    @contextmanager
    def fast_operations(self) -> Iterator[None]:
        """Inside the block the model runs its own lines, in `dtype` and with quicker operations."""
        table: dict[Any, Any] = {nn.functional.dropout: cheap_dropout}
        if torch.is_grad_enabled() and hasattr(self.model, "config"):
            table |= deferring(self.model.config.vocab_size)
        if mixed := self.dtype != torch.float32:
            table[nn.functional.layer_norm] = norm_in_16_bits
        with (
            torch.autocast(device_of(self.model).type, self.dtype) if mixed else nullcontext(),
            Swaps(table) if self.fast else nullcontext(),
        ):
            yield


def norm_in_16_bits(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Autocast leaves the residual sums in float32, to be converted before every product."""
    return nn.functional.layer_norm(x.to(torch.get_autocast_dtype("cpu")), *args, **kwargs)


def summed_loss(
    padding: int, smoothing: float, consistency: float, logits: Tensor, target: Tensor
) -> Tensor:
    """The losses of `loss.py`, as a sum over real tokens. Two passes lie one after the other."""
    mean_loss = taught.next_token_loss if padding == IGNORED else taught.label_smoothed_loss
    real = target != padding
    if not consistency:
        return mean_loss(logits, target, smoothing) * real.sum()
    # Zeros cannot disagree. To pick the real tokens out, Python would have to wait for a GPU.
    a, b = (logits.unflatten(0, (2, -1)) * real[..., None]).flatten(1, 2)
    loss = mean_loss(logits, target.repeat(2, 1), smoothing) * real.sum()
    return loss + consistency * taught.disagreement(a, b) * len(a)
