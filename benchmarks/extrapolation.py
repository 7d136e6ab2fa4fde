"""Do sinusoids extrapolate (§3.5)? For chapter 18: `python -m benchmarks.extrapolation`.

Models learn to copy strings of up to 16 symbols, and are then given strings of up to 32. There are
only 10 symbols, so they repeat, and a model cannot find its place by content alone.
Finished runs are skipped, until runs/ is cleared.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import typer
from torch import Tensor

from annotated_transformer.model import PAD, ModelConfig, Transformer
from annotated_transformer.text.batches import Batch, make_batch
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.training import records
from annotated_transformer.training.presets import Recipe
from annotated_transformer.training.variations import Variant, sweep

FIRST, SYMBOLS = 4, 10  # ids 0 to 3 are PAD, UNK, BOS and EOS
TRAINED, TESTED, STRINGS, BATCH = 16, 32, 200, 32
RECIPE = Recipe(
    "copy",
    ModelConfig(FIRST + SYMBOLS, N=2, d_model=64, d_ff=128, h=4, dropout=0.0, max_positions=64),
    steps=800,
    batch_tokens=BATCH * (TRAINED + 1),
    warmup=100,
    peak_rate=3e-3,
    smoothing=0.0,
)


class Arm(NamedTuple):
    """Every arm trains on short strings. Some put a string's first symbol at a random position."""

    positions: str = "sinusoidal"
    latest_start: int = 0
    starts: int = 1  # how many are drawn for a batch: one for all its strings, or one for each
    steps: int = RECIPE.steps


ARMS = {
    "sinusoids": Arm(),
    "learned": Arm("learned"),
    "sinusoids, random start": Arm(latest_start=TESTED - TRAINED),
    "sinusoids, a start for each string": Arm(
        latest_start=TESTED - TRAINED, starts=BATCH, steps=2 * RECIPE.steps
    ),
}


def strings(lengths: Any, rng: np.random.Generator) -> Batch:
    rows = [rng.integers(FIRST, FIRST + SYMBOLS, n).tolist() for n in lengths]
    return make_batch([(row, row) for row in rows])


class ShiftedBatch(NamedTuple):
    source: Tensor
    target_in: Tensor
    starts: Tensor  # (batch, 1), or (1, 1)
    target_out: Tensor

    def to(self, device: torch.device) -> "ShiftedBatch":
        return ShiftedBatch(*(tensor.to(device) for tensor in self))

    @property
    def target_tokens(self) -> int:
        return int((self.target_out != PAD).sum())


class Shifted(Transformer):
    """Each string begins at the position that `starts` gives it. The test leaves that at 0."""

    def forward(self, source: Tensor, target: Tensor, starts: Any = 0) -> Tensor:
        def shifted(positions: Any, inputs: tuple[Tensor], _: Tensor) -> Tensor:
            return inputs[0] + positions.table[starts + torch.arange(inputs[0].size(1))]

        with self.positions.register_forward_hook(shifted):
            return super().forward(source, target)


@dataclass(frozen=True)
class Strings:
    """New strings for every step, placed as the arm of the recipe's name says."""

    recipe: Recipe
    val: list[Batch]

    def updates(self, seed: int) -> Iterator[list[ShiftedBatch]]:
        arm, rng = ARMS[self.recipe.name], np.random.default_rng(seed)
        while True:
            starts = torch.from_numpy(rng.integers(arm.latest_start + 1, size=arm.starts))
            source, target_in, target_out = strings(rng.integers(1, TRAINED + 1, BATCH), rng)
            yield [ShiftedBatch(source, target_in, starts[:, None], target_out)]

    def scores(self, model: Transformer) -> dict[str, list[float]]:
        return score(model.eval())


@torch.no_grad()
def score(model: Transformer) -> dict[str, list[float]]:
    """Given the right symbols so far, is the best-rated symbol the right one?

    EOS is left out of the choice: a model that merely wants to stop at 16 is not marked down.
    """
    rng, whole = np.random.default_rng(1000), []
    for n in range(1, TESTED + 1):
        batch = strings([n] * STRINGS, rng)
        guess = model(batch.source, batch.target_in)[:, :n, FIRST:].argmax(dim=-1) + FIRST
        right = guess == batch.target_out[:, :n]
        whole.append(round(right.all(dim=1).float().mean().item(), 3))
    by_position = [round(share, 3) for share in right.float().mean(dim=0).tolist()]
    return {"whole_string_by_length": whole, "symbol_by_position_in_longest": by_position}


def main(path: Path = Path("runs/extrapolation.json")) -> None:
    data = Strings(RECIPE, [strings([TRAINED] * STRINGS, np.random.default_rng(999))])
    rows = [
        Variant(
            name, {"positions": arm.positions}, {"name": name, "steps": arm.steps}, build=Shifted
        )
        for name, arm in ARMS.items()
    ]
    how: dict[str, Any] = {"reference": RECIPE, "device": "cpu", "dtype": torch.float32}
    runs = sweep(Corpus("strings", [], []), path, rows, data=data, **how)["runs"]
    kept = "seed", "whole_string_by_length", "symbol_by_position_in_longest", "hardware", "commit"
    record = {
        "command": "python -m benchmarks.extrapolation",
        "recipe": asdict(RECIPE),
        "symbols": SYMBOLS,
        "trained_length": TRAINED,
        "strings_per_length": STRINGS,
        "runs": [
            {"arm": (name := run["variant"]["name"]), **ARMS[name]._asdict()}
            | {key: run[key] for key in kept}
            for run in runs
        ],
    }
    records.save_record(records.RECORDS / "extrapolation.json", record)


if __name__ == "__main__":
    typer.run(main)
