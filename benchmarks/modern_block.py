"""From the paper's layer to today's, for chapter 23: `python -m benchmarks.modern_block`.

A small language model reads the English of Multi30k, in float32. Each row keeps the changes of the
rows before it, and adds one. Finished runs are skipped, until runs/ is cleared.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import typer

from annotated_transformer.language import Architecture
from annotated_transformer.machine.process import tune_process
from annotated_transformer.model import PAD
from annotated_transformer.text.batches import (
    IGNORED,
    Batch,
    Example,
    TextBatch,
    endless_batches,
    make_batch,
)
from annotated_transformer.text.multi30k import load_multi30k
from annotated_transformer.text.tokenizer import Tokenizer
from annotated_transformer.training import records
from annotated_transformer.training.presets import Recipe
from annotated_transformer.training.variations import Variant, sweep

SHAPE = {"vocab_size": 1000, "N": 2, "d_model": 64, "d_ff": 256, "h": 4, "dropout": 0.0}
RECIPE = {"steps": 400, "batch_tokens": 768, "warmup": 60, "peak_rate": 5e-3}
REFERENCE = Recipe("block", Architecture(**SHAPE, stacks="decoder"), **RECIPE, smoothing=0.0)
CHANGES: list[tuple[str, dict[str, Any], dict[str, Any]]] = [  # name, ModelConfig, modernise
    ("the paper's", {}, {}),
    ("pre-norm", {"pre_norm": True}, {}),
    ("RMSNorm", {}, {"rms_norm": True}),
    ("rotary", {"positions": "none"}, {"rotary_base": 10000}),
    ("SwiGLU", {"d_ff": 168}, {"swiglu": True}),  # three matrices, each about 2/3 as wide
    ("2 groups", {}, {"groups": 2}),
    ("window of 4", {}, {"window": 4}),
]


def rows() -> list[dict[str, Any]]:
    """Each row's name, and all its settings."""
    table, shape, parts = [], SHAPE, {}
    for name, new_shape, new_parts in CHANGES:
        shape, parts = shape | new_shape, parts | new_parts
        table.append({"name": name, "shape": shape, "parts": parts})
    return table


def target_side(batch: Batch) -> TextBatch:
    return TextBatch(batch.target_in, batch.target_out.where(batch.target_out != PAD, IGNORED))


@dataclass(frozen=True)
class Captions:
    """Each caption is a text of its own: a translator's target side, with no source."""

    recipe: Recipe
    train: list[Example]
    val: list[TextBatch]

    def updates(self, seed: int) -> Iterator[list[TextBatch]]:
        batches = endless_batches(self.train, self.recipe.batch_tokens, seed)
        return ([target_side(batch)] for batch in batches)

    def scores(self, model: Any) -> dict[str, float]:
        return {}


def main(path: Path = Path("runs/modern_block.json")) -> None:
    tune_process()
    corpus, table = load_multi30k(), {row["name"]: row for row in rows()}
    tokenizer = Tokenizer.train([english for english, _ in corpus.train], SHAPE["vocab_size"])
    train, val = (
        [([], tokenizer.encode(english)) for english, _ in pairs]
        for pairs in (corpus.train, corpus.val)
    )
    data = Captions(REFERENCE, train, [target_side(make_batch(val))])
    variants = [Variant(name, row["shape"] | row["parts"]) for name, row in table.items()]
    swept = sweep(corpus, path, variants, reference=REFERENCE, data=data, dtype=torch.float32)
    kept = "seed", "perplexity", "parameters", "cpu_seconds", "hardware", "commit"
    record = {
        "command": "python -m benchmarks.modern_block",
        "recipe": RECIPE,
        "runs": [
            {"row": table[run["variant"]["name"]]} | {key: run[key] for key in kept}
            for run in swept["runs"]
        ],
        "tokens_per_epoch": sum(len(text) + 1 for _, text in train),
    }
    records.save_record(records.RECORDS / "modern_block.json", record)


if __name__ == "__main__":
    typer.run(main)
