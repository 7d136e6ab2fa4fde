"""Beam search beside CTranslate2, which runs our own weights in float32.

python -m benchmarks.decoding_speed [--split val] [--threads N] [--repeats N] [--model DIR]
"""

import argparse
import json
import math
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ctranslate2
import torch

from annotated_transformer import Translator
from annotated_transformer.cli.options import tuned_translator
from annotated_transformer.inference import fast
from annotated_transformer.inference.cache import BeamCache
from annotated_transformer.inference.search import EXTRA_TOKENS, NEVER_WRITTEN
from annotated_transformer.inference.translator import BATCH_SIZE
from annotated_transformer.language.stock import first_change
from annotated_transformer.model import Cache
from annotated_transformer.text.multi30k import load_multi30k
from benchmarks.ctranslate2_twin import export

BEAM, ALPHA = 4, 0.6  # the paper's


def their_translations(
    engine: ctranslate2.Translator,
    ours: Translator,
    sentences: list[str],
    beam: int,
    batch_size: int = BATCH_SIZE,
) -> list[str]:
    """Text to text, with our tokenizer and our limit on the length.

    Its length penalty and its rule for stopping are its own, so only greedy output should agree.
    """
    tokenizer = ours.tokenizer
    sources = [tokenizer.pieces(tokenizer.encode(sentence)) for sentence in sentences]
    results = engine.translate_batch(
        sources,
        beam_size=beam,
        length_penalty=ALPHA,
        max_batch_size=batch_size,
        min_decoding_length=0,
        max_decoding_length=max(map(len, sources)) + EXTRA_TOKENS,
        suppress_sequences=[[piece] for piece in tokenizer.pieces(NEVER_WRITTEN)],
    )
    targets = [tokenizer.processor.piece_to_id(result.hypotheses[0]) for result in results]
    return [
        tokenizer.decode(target[: len(source) + EXTRA_TOKENS])
        for source, target in zip(sources, targets, strict=True)
    ]


def open_engine(ours: Translator, workers: int, threads: int) -> ctranslate2.Translator:
    """CTranslate2 with our weights. Each worker takes whole batches, on `threads` threads."""
    with tempfile.TemporaryDirectory() as folder:
        export(ours.model, ours.tokenizer.pieces(list(range(len(ours.tokenizer)))), Path(folder))
        return ctranslate2.Translator(
            folder, compute_type="float32", inter_threads=workers, intra_threads=threads
        )


def worth(ours: Translator, sentences: list[str], repeats: int) -> dict[str, float]:
    """How many times longer the search takes with each fast path left out."""
    without = {
        "nothing": nullcontext(),
        "batches side by side": patch.object(ours, "map", map),
        "a cache that grows in place": patch.object(BeamCache, "append", Cache.append),
        "top-k by blocks": patch.object(fast, "top_k", torch.topk),
    }
    if fast.HAS_AVX512:
        without["products by oneDNN"] = patch.object(fast, "HAS_AVX512", False)
    seconds: dict[str, list[float]] = {name: [] for name in without}
    for _ in range(repeats):
        for name, left_out in without.items():
            with left_out:
                start = time.perf_counter()
                ours.translate(sentences, BEAM, alpha=ALPHA)
                seconds[name].append(time.perf_counter() - start)
    usual = statistics.median(seconds.pop("nothing"))
    return {name: statistics.median(times) / usual for name, times in seconds.items()}


def far_behind(name: str, seconds: dict[str, list[float]]) -> bool:
    """Whether a setting of CTranslate2's is clearly not its fastest, and need not run again."""
    best = min(statistics.median(times) for other, times in seconds.items() if other != "ours")
    return min(seconds[name]) > 1.25 * best


def measure(
    split: str = "test2016", threads: int = 2, repeats: int = 9, folder: Path | None = None
) -> dict[str, Any]:
    """Sentences a second, as medians. Only the source side is read, and nothing is scored."""
    torch.set_num_threads(threads)
    ours = tuned_translator(folder or "multi30k", "cpu")  # as the command has it
    if change := first_change(ours.model):
        raise SystemExit(f"This would time a search with no cache: the model has {change}.")
    corpus = load_multi30k()
    sentences = [source for source, _ in (corpus.val if split == "val" else corpus.test)]

    # CTranslate2 can use its cores in two ways. One worker can spread each batch over the threads.
    # Or, like ours, each thread can be a worker with its own batches. `ratio` is to the faster.
    runs: dict[str, Callable[[list[str]], list[str]]] = {
        "ours": partial(ours.translate, beam=BEAM, alpha=ALPHA)
    }
    for workers, each in {(1, threads), (threads, 1)}:
        engine = open_engine(ours, workers, each)
        for batch_size in (32, 64, 128):
            name = f"{workers} x {each} threads, batches of {batch_size}"
            runs[name] = partial(their_translations, engine, ours, beam=BEAM, batch_size=batch_size)

    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for run in runs.values():
        run(sentences[:64])  # the first call pays for setting up
    for turn in range(repeats):  # taking turns, so that a slow spell of the machine falls on all
        for name, run in runs.items():
            if turn >= 2 and name != "ours" and far_behind(name, seconds):
                continue
            torch.set_num_threads(threads)  # CTranslate2 changes OpenMP's count, which torch shares
            start = time.perf_counter()
            run(sentences)
            seconds[name].append(time.perf_counter() - start)
    rates = {name: len(sentences) / statistics.median(times) for name, times in seconds.items()}
    our_rate = rates.pop("ours")

    torch.set_num_threads(threads)
    time_without = worth(ours, sentences, math.ceil(repeats / 3))
    greedy = ours.translate(sentences, beam=1), their_translations(engine, ours, sentences, beam=1)
    return {
        "split": split,
        "sentences": len(sentences),
        "beam": BEAM,
        "threads": threads,
        "repeats": repeats,
        "ctranslate2_version": ctranslate2.__version__,
        "ours_per_second": our_rate,
        "ctranslate2_per_second": max(rates.values()),
        "ctranslate2_by_setting": dict(sorted(rates.items())),
        "ratio": our_rate / max(rates.values()),
        "time_without": time_without,
        "greedy_agreement": statistics.fmean(a == b for a, b in zip(*greedy, strict=True)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["val", "test2016"], default="test2016")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--model", type=Path, dest="folder")
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
