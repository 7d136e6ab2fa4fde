"""From the plain loop to the trainer, one change at a time. Each rung keeps those before it."""

from contextlib import nullcontext
from functools import partial

import torch
from torch import Tensor, nn

from annotated_transformer.machine.process import tune_process
from annotated_transformer.machine.swaps import Swaps
from annotated_transformer.model import PAD, Transformer
from annotated_transformer.text.batches import Batch
from annotated_transformer.training.fast.deferred import deferring
from annotated_transformer.training.fast.dropout import cheap_dropout
from annotated_transformer.training.fast.objective import norm_in_16_bits, summed_loss
from annotated_transformer.training.fast.sliced import sliced_loss
from annotated_transformer.training.presets import Recipe
from benchmarks.baseline import Update

RUNGS = ["plain loop", "bfloat16", "sliced loss", "cheap dropout", "kept memory"]


def rungs(dtype: torch.dtype) -> list[str]:
    """A processor without bfloat16 instructions leaves that rung out."""
    return [name for name in RUNGS if name != "bfloat16" or dtype == torch.bfloat16]


def rung(name: str, model: Transformer, recipe: Recipe, dtype: torch.dtype) -> Update:
    """One training step with every change up to `name`."""
    ladder = rungs(dtype)
    changes = ladder[: ladder.index(name) + 1]
    if "kept memory" in changes:
        tune_process()
    swaps = {
        "bfloat16": {nn.functional.layer_norm: norm_in_16_bits},
        "cheap dropout": {nn.functional.dropout: cheap_dropout},
        "sliced loss": deferring(model.config.vocab_size),
    }
    table = {old: new for change in changes for old, new in swaps.get(change, {}).items()}
    loss_of = partial(summed_loss, PAD, recipe.smoothing, 0.0)
    adam = torch.optim.Adam(model.parameters(), recipe.rate(1), (0.9, 0.98), 1e-9, fused=True)

    def update(batches: list[Batch]) -> Tensor:
        source, target_in, target_out = batches[0]
        with (
            torch.autocast("cpu", torch.bfloat16, enabled="bfloat16" in changes),
            Swaps(table) if table else nullcontext(),
        ):
            logits = model(source, target_in)
        if "sliced loss" in changes:
            loss = sliced_loss(*logits.factors, target_out, loss_of)
        else:
            loss = loss_of(logits.float(), target_out)
        loss = loss / batches[0].target_tokens
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.detach()

    return update
