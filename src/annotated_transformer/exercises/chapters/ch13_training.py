"""Exercises of chapter 13: one update of the weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.text.batches import Batch, make_batch

from ..exercise import Answer, Exercise, Mistake
from ..wording import say


def training_step(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    batch: Batch,
    loss_function: Callable[[Tensor, Tensor], Tensor],
    rate: float,
) -> float:
    """Updates the model. Returns the loss from before the update, as a Python float."""
    model.train()
    logits = model(batch.source, batch.target_in)
    loss = loss_function(logits, batch.target_out)
    optimizer.zero_grad()
    loss.backward()
    optimizer.param_groups[0]["lr"] = rate
    optimizer.step()
    return loss.item()


class Doubling(nn.Module):
    """Like dropout, it acts only in training mode. Unlike dropout, it always does the same."""

    def forward(self, x: Tensor) -> Tensor:
        return x * 2 if self.training else x


class Lookup(nn.Module):
    """The least that can be called like a Transformer, and has a part that depends on its mode."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.arange(36.0).sin().reshape(6, 6))
        self.dropout = Doubling()

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.dropout(self.table[target] + self.table[source].mean(dim=1, keepdim=True))


class Descent:
    """Gradient descent with momentum, so that an answer which goes around the optimiser shows.

    Building any of torch's own optimisers imports for over a second.
    """

    def __init__(self, weight: nn.Parameter):
        self.weight = weight
        self.velocity = torch.zeros_like(weight)
        self.defaults = {"lr": 0.01}
        self.param_groups: list[dict[str, Any]] = [{"params": [weight], **self.defaults}]

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.weight.grad = None

    def step(self, closure: Callable[[], Tensor] | None = None) -> Tensor | None:
        loss = closure() if closure else None
        if self.weight.grad is not None:
            self.velocity = 0.5 * self.velocity + self.weight.grad
            self.weight.data -= self.param_groups[0]["lr"] * self.velocity
        return loss


def take_steps(answer: Answer, rates: list[float]) -> dict[str, Any]:
    """Let the answer take one step at each rate, and report what came of it."""

    def loss_function(logits: Tensor, target: Tensor) -> Tensor:
        return 5 * nn.functional.cross_entropy(logits.flatten(0, 1), target.flatten())

    model = Lookup()
    optimizer = Descent(model.table)
    batch = make_batch([([4, 5], [5, 4, 4]), ([5], [4])])
    losses = [answer(model.eval(), optimizer, batch, loss_function, rate) for rate in rates]
    return {
        say("type of the loss"): type(losses[0]).__name__,
        say("losses"): losses,
        say("weights afterwards"): model.table.detach(),
    }


TRAINING_STEP = Exercise(
    training_step,
    chapter=13,
    title="One step of training",
    task="Update the model once, at the learning rate `rate`. The batch has `source`, `target_in`"
    " and `target_out`. The model takes a source and what the decoder reads, and the loss function"
    " takes logits and what should be predicted. The model may have been left in evaluation mode.",
    hints=[
        "`backward` adds to whatever gradient is there already.",
        'The optimiser reads its rate from `optimizer.param_groups[0]["lr"]` when it steps.',
    ],
    cases=lambda: [([0.1],), ([0.05, 0.2, 0.1],)],
    drive=take_steps,
    mistakes=[
        Mistake(
            "optimizer.zero_grad()",
            "pass",
            "The first step is right, but gradients pile up after it. Clear them at every step.",
        ),
        Mistake(
            "optimizer.step()",
            "pass",
            "The weights never change. The order is: clear the gradients, backward, step.",
        ),
        Mistake(
            "optimizer.step()",
            "for p in model.parameters(): p.data -= rate * p.grad",
            "You take a plain gradient step of your own, which loses what the optimiser remembers"
            " of earlier steps. Call `step` on the optimiser that you were given.",
        ),
        Mistake(
            "model.train()",
            "pass",
            "The model's layers stay in evaluation mode, so it would train without dropout."
            " `model.train()` switches them all.",
        ),
        Mistake(
            'optimizer.param_groups[0]["lr"] = rate',
            "pass",
            "The optimiser never hears of `rate`, and keeps the rate that it started with.",
        ),
        Mistake(
            'optimizer.param_groups[0]["lr"] = rate\n    optimizer.step()',
            'optimizer.step()\n    optimizer.param_groups[0]["lr"] = rate',
            "You set the rate after the update, so each step uses the rate of the step before.",
        ),
        Mistake(
            "batch.target_out",
            "batch.target_in",
            "You score the logits against target_in, which teaches the decoder to copy its input.",
        ),
        Mistake(
            "loss.item()",
            "loss",
            "The update is right, but you return a tensor, which holds on to its graph. Use"
            " `loss.item()`.",
        ),
    ],
)
