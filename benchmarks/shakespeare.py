"""`train --text` with its defaults, beside a plain GPT: `python -m benchmarks.shakespeare`.

The baseline has the settings that nanoGPT's README gives for a CPU, in torch's own layers. It reads
characters, and ours reads pieces, so ours sees further back. Both validate on the last tenth.
"""

import json
import math
import subprocess
import sys
import tempfile
import time
from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.text.documents import load_text
from annotated_transformer.training.report import read_record
from benchmarks.isolation import alone

STEPS, BATCH, CONTEXT, WIDTH, LAYERS, HEADS = 2000, 12, 64, 128, 4, 4
PEAK, LOWEST, WARMUP = 1e-3, 1e-4, 100


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, bias=False) for _ in range(2))
        sizes = [(1, 3), (1, 1), (1, 4), (4, 1)]
        self.qkv, self.out, self.up, self.down = (
            nn.Linear(a * WIDTH, b * WIDTH, bias=False) for a, b in sizes
        )
        for layer in self.qkv, self.out, self.up, self.down:
            ends_a_branch = layer in (self.out, self.down)
            nn.init.normal_(layer.weight, std=0.02 / math.sqrt(2 * LAYERS) ** ends_a_branch)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norms[0](x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        heads = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(heads.transpose(1, 2).flatten(2))
        return x + self.down(nn.functional.gelu(self.up(self.norms[1](x))))


def baseline() -> dict[str, float]:
    """Its seconds are those of its steps alone."""
    torch.manual_seed(0)
    text = load_text("shakespeare")
    letters = {letter: i for i, letter in enumerate(sorted(set(text.train + text.val)))}
    train, val = (torch.tensor([letters[c] for c in part]) for part in (text.train, text.val))
    words, places = (nn.Parameter(0.02 * torch.randn(n, WIDTH)) for n in (len(letters), CONTEXT))
    stack = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH, bias=False))
    weights = [words, places, *stack.parameters()]
    groups = [
        {"params": [w for w in weights if w.dim() == dim], "weight_decay": decay}
        for dim, decay in [(2, 0.1), (1, 0.0)]
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def loss(rows: Tensor) -> Tensor:
        logits = stack(nn.functional.embedding(rows[:, :-1], words) + places) @ words.T
        return nn.functional.cross_entropy(logits.flatten(0, 1), rows[:, 1:].flatten())

    every_window, began = train.unfold(0, CONTEXT + 1, 1), time.perf_counter()
    for step in range(1, STEPS + 1):
        cosine = (1 + math.cos(math.pi * (step - WARMUP) / (STEPS - WARMUP))) / 2
        for group in adam.param_groups:
            group["lr"] = (
                PEAK * step / WARMUP if step < WARMUP else LOWEST + cosine * (PEAK - LOWEST)
            )
        adam.zero_grad()
        loss(every_window[torch.randint(len(every_window), (BATCH,))]).backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        adam.step()
    seconds, rows = time.perf_counter() - began, val.unfold(0, CONTEXT + 1, CONTEXT)
    with torch.no_grad():
        nats = sum(loss(part).item() * len(part) for part in rows.split(64)) / len(rows)
    return {"nats_per_character": nats, "seconds": seconds}


def ours() -> dict[str, Any]:
    """Its seconds are the whole command's: starting, the tokenizer, validating and saving too."""
    with tempfile.TemporaryDirectory() as out:
        options = ["train", "--text", "shakespeare", "--device", "cpu", "--out", out]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "annotated_transformer", *options], check=True)
        seconds, record = time.perf_counter() - began, read_record(out)
    facts = {key: record[key] for key in ("command", "recipe", "parameters", "precision")}
    return {**record["validation"], "seconds": seconds, **facts}


def measure() -> dict[str, Any]:
    return {"baseline": alone(baseline), "ours": ours()}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
