"""Freeze what a release offers, for `tests/released/`. Run it with that release on the path:

PYTHONPATH=CHECKOUT/src python scripts/freeze_release.py tests/released/COMMIT
"""

import contextlib
import json
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import typer

from annotated_transformer import Translator
from annotated_transformer.cli import app
from annotated_transformer.model import ModelConfig
from annotated_transformer.text.loading import load_corpus
from annotated_transformer.text.toy import toy_corpus
from annotated_transformer.training.presets import TOY
from annotated_transformer.training.run import train
from annotated_transformer.training.trainer import Trainer


def flags() -> dict[str, list[str]]:
    commands = typer.main.get_command(app).commands
    return {
        n: [f for p in c.params for f in p.opts + p.secondary_opts] for n, c in commands.items()
    }


def folders() -> dict[str, Any]:
    """A model, a run that stops half way, and what the release makes of them."""
    pairs = toy_corpus().train[:40]
    Path("pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
    corpus, shape = load_corpus(["pairs.tsv"]), ModelConfig(330, N=1, d_model=8, d_ff=8, h=2)
    recipe = replace(TOY, model=replace(shape, dropout=0.0), steps=60, warmup=6, peak_rate=0.03)
    recipe = replace(recipe, optimizer="muon", keep_best=2, validate_every=10, batch_tokens=200)
    last = train(corpus, recipe, "model")["metrics"][-1]
    for name in ("checkpoint.pt", "metrics.jsonl", "record.json", "run.json"):
        Path("model", name).unlink()

    def stop_half_way(trainer: Trainer, batches: Any, update: Any = Trainer.update) -> Any:
        if trainer.step == 29:
            signal.raise_signal(signal.SIGINT)
        return update(trainer, batches)

    Trainer.update = stop_half_way
    with contextlib.suppress(KeyboardInterrupt):
        train(corpus, recipe, "run", options={"data": ["pairs.tsv"]})
    translator = Translator.load("model", "cpu")
    logits = translator.model(torch.tensor([[300, 301, 3]]), torch.tensor([[2, 302]]))
    return {"val_perplexity": last["val_perplexity"], "logits": logits[0, -1, -8:].tolist()}


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    facts = {"flags": flags(), **folders()}
    Path("facts.json").write_text(json.dumps(facts) + "\n", encoding="utf-8")
