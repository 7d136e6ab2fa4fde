"""What a run remembers of its past: the log, and its best weights."""

import math
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.errors import UserError
from annotated_transformer.inference.folder import for_disk

LOG_EVERY = 25  # steps


@dataclass
class History:
    """Every field is a plain value or a tensor, so that a checkpoint can hold it."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    losses: list[Tensor] = field(default_factory=list)  # one for each step since the last row
    target_tokens: int = 0
    seconds: float = 0.0
    best: list[dict[str, Any]] = field(default_factory=list)

    def read_losses(self, step: int) -> list[float]:
        """The losses since the last row. Reading them waits for the device to catch up."""
        losses = torch.stack([loss.cpu() for loss in self.losses]).tolist() if self.losses else []
        for at, loss in enumerate(losses, start=step - len(losses) + 1):
            if not math.isfinite(loss):
                raise diverged(f"the loss became {loss} at step {at:,}")
        return losses

    def add_row(self, step: int, rate: float) -> dict[str, Any]:
        """A row of `metrics.jsonl`. Its loss is the mean over the steps since the row before."""
        losses = self.read_losses(step)
        self.losses = []
        row = {
            "step": step,
            "loss": round(sum(losses) / len(losses), 5),
            "lr": rate,
            "target_tokens": self.target_tokens,
            "seconds": round(self.seconds, 3),
        }
        self.rows.append(row)
        return row

    def consider(self, model: nn.Module, step: int, perplexity: float, keep: int) -> None:
        """Remember these weights if they are among the `keep` best on the validation set."""
        if keep and (len(self.best) < keep or perplexity < self.best[-1]["perplexity"]):
            self.best.append({"step": step, "perplexity": perplexity, "weights": for_disk(model)})
            self.best = sorted(self.best, key=lambda entry: entry["perplexity"])[:keep]


def diverged(what: str) -> UserError:
    return UserError(
        f"{what}, so the run has stopped. Its last checkpoint, if it made one, is untouched. "
        "Start again in another --out, with a lower --peak-rate or a longer --warmup."
    )
