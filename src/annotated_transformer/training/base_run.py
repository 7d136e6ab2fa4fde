"""The paper's base model on Multi30k, in the time there is: for chapter 13 and the GPU record."""

import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

from annotated_transformer.errors import UserError
from annotated_transformer.machine.device import pick_device, seeded
from annotated_transformer.text.batches import Batch
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.training.cost import duration
from annotated_transformer.training.prepare import prepare
from annotated_transformer.training.presets import BASE, Recipe, shortened
from annotated_transformer.training.report import scored
from annotated_transformer.training.run import train
from annotated_transformer.training.run_folder import RunFolder
from annotated_transformer.training.trainer import Trainer

TRAINING_SHARE = 0.85  # of the time allowed; validating and saving take the rest
TRIAL_SENTENCES = 20
SHORTEST_RUN = 100  # steps; with fewer, a folder that does not say which it holds is a trial


def seconds_per_step(corpus: Corpus, recipe: Recipe, budget: float = 4.0) -> float:
    """Train a throwaway model for `budget` seconds, then time the same batches for as long.

    A device may prepare for each new shape of batch. A long run pays for that only once.
    """
    data = prepare(corpus, recipe)
    with seeded(0):
        trainer = Trainer(data.recipe.new_model().to(pick_device()), data.recipe)
    updates = data.updates(seed=0)
    for _ in range(2):
        began = time.perf_counter()
        seen: list[list[Batch]] = []
        while not seen or time.perf_counter() - began < budget:
            seen.append(next(updates))
            loss = trainer.update(seen[-1])
        loss.item()  # waits for the device
        updates = cycle(seen)
    return (time.perf_counter() - began) / len(seen)


def train_base(
    corpus: Corpus,
    out: str | Path,
    minutes: float = 30,
    steps: int | None = None,
    notify: Callable[[str], None] = print,
    recipe: Recipe = BASE,
) -> dict[str, Any]:
    """Train for about `minutes` at most, or for a trial of `steps`. A run in `out` is resumed."""
    if (saved := RunFolder.read(out)).settings:
        asked = steps and min(steps, recipe.steps)
        recipe = saved.recipe
        trial = saved.options.get("trial", recipe.steps < SHORTEST_RUN)
        if trial if asked is None else asked != recipe.steps:
            kind = "trial" if trial else "run"
            raise UserError(f"{out} holds a {kind} of {recipe.steps:,} steps. Name another folder.")
    elif steps is not None:
        recipe = shortened(recipe, steps)
    else:
        pace = seconds_per_step(corpus, recipe) / TRAINING_SHARE
        recipe = shortened(recipe, int(60 * minutes / pace))
        notify(f"Measured here: {recipe.steps:,} steps need about {duration(pace * recipe.steps)}.")
    return train(corpus, recipe, out, resume=True, notify=notify, options={"trial": bool(steps)})


def score_base(corpus: Corpus, out: str | Path, trial: bool = False) -> dict[str, Any]:
    """The run's record with its scores. A `trial` scores just a few validation sentences."""
    if trial:
        return scored(out, {"val": corpus.val[:TRIAL_SENTENCES]})
    return scored(out, {"val": corpus.val, "test2016": corpus.test})
