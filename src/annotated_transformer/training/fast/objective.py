"""From a batch to its loss. Every fast path of training is chosen here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.machine.device import seeded
from annotated_transformer.machine.swaps import IN_ATTENTION, Swaps
from annotated_transformer.model import PAD, Transformer, padding_mask
from annotated_transformer.notices import to_stderr
from annotated_transformer.text.batches import Batch
from annotated_transformer.training import loss as taught
from annotated_transformer.training.fast.dropout import cheap_dropout
from annotated_transformer.training.fast.loss import projected_loss

PROVE_EVERY, PROOF_SENTENCES = 200, 8


class Objective(nn.Module):
    """The loss of a batch, summed over its real tokens.

    In training mode it is the smoothed loss; with `consistency`, the batch goes through twice.
    In evaluation mode it is the plain cross-entropy. With `plain`, no fast path is used.
    """

    def __init__(
        self,
        model: Transformer,
        dtype: torch.dtype,
        smoothing: float,
        consistency: float = 0.0,
        plain: bool = False,
        notify: Callable[[str], None] = to_stderr,
    ):
        super().__init__()
        self.model, self.dtype, self.plain, self.notify = model, dtype, plain, notify
        self.smoothing, self.consistency = smoothing, consistency
        self.sliced = model.embedding.weight.is_cpu and not plain
        self._batches = 0
        self._proved: tuple[object, ...] = ()

    def forward(self, batch: Batch) -> Tensor:
        if self.sliced and self.training:
            self._prove(batch)
        with self.fast_operations():
            return self._loss(batch, self.sliced and self.training)

    @contextmanager
    def fast_operations(self) -> Iterator[None]:
        """Inside the block the model runs its own lines, in `dtype` and with quicker operations."""
        device, mixed = self.model.embedding.weight.device.type, self.dtype != torch.float32
        table = IN_ATTENTION | {nn.functional.dropout: cheap_dropout}
        if mixed:
            table[nn.functional.layer_norm] = norm_in_16_bits
        with (
            torch.autocast(device, self.dtype) if mixed else nullcontext(),
            Swaps(table) if device == "cpu" and not self.plain else nullcontext(),
        ):
            yield

    def _loss(self, batch: Batch, sliced: bool) -> Tensor:
        smoothing, consistency = (self.smoothing, self.consistency) if self.training else (0.0, 0.0)
        model, passes = self.model, 2 if consistency else 1
        source, target_in, target = (tokens.repeat(passes, 1) for tokens in batch)
        if not sliced:
            return summed_loss(model(source, target_in), target, smoothing, consistency)
        y = model.decode(target_in, model.encode(source), padding_mask(source))
        target = batch.target_out.flatten()
        real = (target != PAD).nonzero().squeeze(1)
        y = y.reshape(passes, len(target), -1).index_select(1, real)
        if torch.is_autocast_enabled("cpu"):
            y = y.to(self.dtype)
        with torch.autocast("cpu", enabled=False):
            return projected_loss(y, model.embedding.weight, target[real], smoothing, consistency)

    def _prove(self, batch: Batch) -> None:
        """The sliced loss stands in for lines that a reader may change, so test it now and then."""
        model, due = self.model, self._batches // PROVE_EVERY
        self._batches += 1
        lines = model.forward, model.embedding.logits, taught.label_smoothed_loss
        state = due, self.consistency, *lines, taught.disagreement
        if _is_hooked(model) or (state != self._proved and not self._agrees(batch)):
            self.sliced = False
            self.notify("The model's output or its loss was changed, so the plain loss is used.")
        self._proved = state

    def _agrees(self, batch: Batch) -> bool:
        """Whether both losses, and all their gradients, are the same on a few of its sentences."""
        rows = (batch.target_out != PAD).sum(dim=1).argsort()  # from most padding to least
        rows = rows[torch.linspace(0, len(rows) - 1, PROOF_SENTENCES).long().unique()]
        parameters = [p for p in self.model.parameters() if p.requires_grad]

        def results(sliced: bool) -> list[Tensor]:
            with seeded(0), torch.enable_grad():  # the same dropout for both
                loss = self._loss(Batch(*(tokens[rows] for tokens in batch)), sliced)
                return [loss, *torch.autograd.grad(loss, parameters, materialize_grads=True)]

        plain = results(sliced=False)
        try:
            pairs = list(zip(results(sliced=True), plain, strict=True))
        except (RuntimeError, TypeError):  # such as a `forward` that calls `decode` in its own way
            return False
        # Written so that NaN passes: that is the run's fault, and the run reports it.
        return not any((a - b).norm() > 1e-3 * (b.norm() + 1) for a, b in pairs)


def norm_in_16_bits(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Autocast leaves the residual sums in float32, to be converted before every product."""
    return nn.functional.layer_norm(x.to(torch.get_autocast_dtype("cpu")), *args, **kwargs)


def summed_loss(logits: Tensor, target: Tensor, smoothing: float, consistency: float) -> Tensor:
    """The losses of `loss.py`, as a sum over real tokens. Two passes lie one after the other."""
    logits, real = logits.float(), target != PAD
    loss = taught.label_smoothed_loss(logits, target, smoothing) * real.sum()
    if not consistency:
        return loss
    # Zeros cannot disagree. To pick the real tokens out, Python would have to wait for a GPU.
    a, b = (logits * real[..., None]).flatten(0, -2).chunk(2)
    return loss / 2 + consistency * taught.disagreement(a, b) * len(a)


def _is_hooked(model: nn.Module) -> bool:
    """Whether a hook waits for a call of the whole model, which the sliced loss does not make."""
    kinds = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
    return any(getattr(model, k) or getattr(nn.modules.module, f"_global{k}") for k in kinds)
