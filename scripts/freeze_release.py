"""Freeze what a release shows and stores, for `tests/released/`:

PYTHONPATH=CHECKOUT/src python scripts/freeze_release.py tests/released/COMMIT
"""

import contextlib
import json
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
import torch
import typer
from torch.optim.optimizer import register_optimizer_step_post_hook

import annotated_transformer
from annotated_transformer import Translator
from annotated_transformer.cli import app
from annotated_transformer.model import ModelConfig
from annotated_transformer.text.loading import load_corpus
from annotated_transformer.text.toy import toy_corpus
from annotated_transformer.training.presets import TOY
from annotated_transformer.training.run import train


def names(checkout: Path) -> list[str]:
    """What its chapters and its manual's examples import, and what its api.md lists."""
    pages = [checkout / "README.md", *checkout.glob("book/*.md")]
    texts = [path.read_text(encoding="utf-8") for path in pages]
    for path in checkout.glob("notebooks/*.ipynb"):
        texts += [cell.source for cell in nbformat.read(path, 4).cells]
    text, found = "\n".join(texts), set()
    for module, listed in re.findall(r"from (annotated_t\S+) import (\([^)]+|[\w, ]+)", text):
        found |= {f"{module}.{name}" for name in re.findall(r"(\w+)(?: as \w+)?", listed)}
    for name, members in re.findall(r"\.\. auto\w+:: (\S+)(?:\s+:members: (.+))?", text):
        found |= {name, *(f"{name}.{member}" for member in re.findall(r"\w+", members))}
    return sorted(name.removeprefix("annotated_transformer.") for name in found)


def flags() -> dict[str, list[str]]:
    commands = typer.main.get_command(app).commands
    return {
        name: [flag for p in command.params for flag in p.opts + p.secondary_opts if flag[0] == "-"]
        for name, command in commands.items()
    }


@contextlib.contextmanager
def interrupted_after(steps: int) -> Iterator[None]:
    """Press Ctrl-C once an optimiser has taken this many steps."""
    taken: Counter[Any] = Counter()

    def count(optimizer: torch.optim.Optimizer, *_: Any) -> None:
        taken[optimizer] += 1
        if list(taken.values()).count(steps) == 1 and taken[optimizer] == steps:
            signal.raise_signal(signal.SIGINT)

    with register_optimizer_step_post_hook(count):
        yield


def last_perplexity(folder: Path) -> float:
    rows = map(json.loads, (folder / "metrics.jsonl").read_bytes().splitlines())
    return [row["val_perplexity"] for row in rows if "val_perplexity" in row][-1]


def outputs(folder: Path) -> dict[str, Any]:
    translator = Translator.load(folder, "cpu")
    logits = translator.model(torch.tensor([[300, 301, 3]]), torch.tensor([[2, 302]]))
    return {"ids": translator.tokenizer.encode("I am here."), "logits": logits[0, -1, -8:].tolist()}


def folders() -> dict[str, Any]:
    """A model, a run that stops half way, and what the release makes of them."""
    # Releases differ in how they read a stray CR, and in how they split mirrored pairs.
    pairs = toy_corpus().train[:20]
    text = "".join(f"{a}\t{b}\n{b}\t{a}\n" for a, b in pairs) + "I am here.\tIch bin\rhier.\n"
    Path("pairs.tsv").write_bytes(text.encode("utf-8"))
    shape = ModelConfig(330, N=1, d_model=8, d_ff=8, h=2, dropout=0.0)
    recipe = replace(TOY, model=shape, steps=60, warmup=6, peak_rate=0.03, batch_tokens=200)
    recipe = replace(recipe, optimizer="muon", keep_best=2, validate_every=10)
    train(load_corpus(["pairs.tsv"]), recipe, "model")
    facts = {"val_perplexity": last_perplexity(Path("model")), **outputs(Path("model"))}
    for name in ("checkpoint.pt", "metrics.jsonl", "record.json", "run.json"):
        Path("model", name).unlink()
    with interrupted_after(30), contextlib.suppress(KeyboardInterrupt):
        train(load_corpus(["pairs.tsv"]), recipe, "run", options={"data": ["pairs.tsv"]})
    for lock in Path().glob("*/.lock"):
        lock.unlink()
    return facts


if __name__ == "__main__":
    shown = {"names": names(Path(annotated_transformer.__file__).parents[2]), "flags": flags()}
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    for name, content in ("shown", shown), ("facts", folders()):
        Path(f"{name}.json").write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
