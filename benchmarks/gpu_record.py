"""`make gpu-record`: chapter 13's run of the base model, without Jupyter, and its record.

The record is saved as soon as training ends, and again after each later stage, so that a stage
that fails or runs out of time loses nothing. Started again, it resumes from `--out`.
"""

from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
import typer
from torch.nn.attention import SDPBackend, sdpa_kernel

from annotated_transformer.machine.device import pick_device
from annotated_transformer.model import Transformer
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.multi30k import load_multi30k
from annotated_transformer.training.base_run import score_base, train_base
from annotated_transformer.training.precision import pick_precision
from annotated_transformer.training.prepare import prepare
from annotated_transformer.training.presets import BASE, Recipe
from annotated_transformer.training.records import RECORDS, save_record
from annotated_transformer.training.report import read_record
from annotated_transformer.training.trainer import Trainer
from benchmarks.baseline import baseline, tokens_per_second

TIMED_STEPS = 60


def compare_speed(corpus: Corpus, recipe: Recipe, steps: int) -> dict[str, Any]:
    """Target tokens a second on the same batches, which each arm has seen once already."""
    data, device = prepare(corpus, recipe), pick_device()
    updates = list(islice(data.updates(seed=0), steps))

    def rate(dtype: torch.dtype | None, ours: Recipe = recipe) -> float:
        model = Transformer(data.recipe.model).to(device)
        update = baseline(model, recipe, dtype) if dtype else Trainer(model, ours).update
        # Without cuDNN's attention, which makes a plan for every new shape of batch.
        with sdpa_kernel(
            [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
        ):
            return tokens_per_second(update, cycle(updates), steps, steps)

    dtypes = {torch.float32, pick_precision(device)}
    baselines = {str(dtype).removeprefix("torch."): rate(dtype) for dtype in dtypes}
    ours, with_adam = rate(None), rate(None, replace(recipe, optimizer="adam"))
    return {
        "optimizer": recipe.optimizer,
        "ours": ours,  # as the run was trained
        "ours_with_adam": with_adam,  # as the baseline is
        "baseline": baselines,
        "ratio": ours / max(baselines.values()),
    }


def make_record(
    corpus: Corpus, out: Path, path: Path, minutes: float, steps: int | None, recipe: Recipe = BASE
) -> None:
    train_base(corpus, out, minutes, steps, recipe=recipe)
    save_record(path, read_record(out))
    record = score_base(corpus, out, trial=steps is not None)
    save_record(path, record)
    record["speed"] = compare_speed(corpus, recipe, steps=TIMED_STEPS if steps is None else 1)
    save_record(path, record)
    print(f"Wrote {path}: {record['scores']}, {record['speed']}")


def main(
    out: Path = Path("runs/gpu-record"), minutes: float = 6.0, steps: int | None = None
) -> None:
    """With --steps it is a trial, which needs no GPU and leaves the real run and record alone."""
    if steps is None and pick_device().type != "cuda":
        raise SystemExit("There is no CUDA GPU here. For a short trial without one, add --steps.")
    path = RECORDS / "base.json" if steps is None else out / "trial.json"
    make_record(load_multi30k(), out / f"trial-{steps}" if steps else out, path, minutes, steps)


if __name__ == "__main__":
    typer.run(main)
