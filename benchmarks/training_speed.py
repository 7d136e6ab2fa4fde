"""`train --preset tiny` beside `nn.Transformer`: `python -m benchmarks.training_speed`.

Every arm trains on the same batches, and is timed over the same steps. Each has a process of its
own, because our command changes how its process keeps memory, and that would help the others.
"""

import copy
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from annotated_transformer.machine.process import tune_process
from annotated_transformer.model import Transformer
from annotated_transformer.text.multi30k import load_multi30k
from annotated_transformer.training.precision import pick_precision
from annotated_transformer.training.prepare import Prepared, prepare
from annotated_transformer.training.presets import TINY
from annotated_transformer.training.run_folder import read_metrics
from annotated_transformer.training.trainer import Trainer
from benchmarks.baseline import Update, baseline, tokens_per_second
from benchmarks.isolation import alone, in_turns
from benchmarks.ladder import rung, rungs

SKIP, STEPS = 25, 50  # multiples of the 25 steps between two rows of the trainer's log
EPOCH_STEPS = 250  # more than an epoch, so that the command's memory has met every shape of batch
REPEATS = 3  # of the command and of its baseline
TURN = 5  # steps


def make_update(data: Prepared, arm: str, dtype: torch.dtype) -> Update:
    torch.manual_seed(0)
    model = Transformer(data.recipe.model)
    if arm == "baseline":
        return baseline(model, data.recipe, dtype)
    if arm == "trainer":
        tune_process()
        return Trainer(model, data.recipe, dtype=dtype).update
    return rung(arm, model, data.recipe, dtype)


def time_baseline(data: Prepared, dtype: torch.dtype) -> float:
    update = make_update(data, "baseline", dtype)
    return tokens_per_second(update, data.updates(seed=0), SKIP, STEPS)


def time_command(steps: int) -> float:
    """Tokens a second, from the command's own log."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--preset", "tiny", "--device", "cpu", "--steps", str(steps)]
        command = [sys.executable, "-m", "annotated_transformer", "train", *options, "--out", out]
        subprocess.run(command, check=True, capture_output=True)
        rows = {row["step"]: row for row in read_metrics(out)}
    start, end = rows[SKIP], rows[SKIP + STEPS]
    return (end["target_tokens"] - start["target_tokens"]) / (end["seconds"] - start["seconds"])


def peak_gigabytes() -> float:
    """The most memory that any finished child of this process held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e9


def turns(
    data: Prepared, arm: str, dtype: torch.dtype, copies: int = 1
) -> Iterator[tuple[int, float]]:
    """The real target tokens and the seconds of each `TURN` steps, on `copies` of the corpus."""
    update = make_update(data, arm, dtype)
    data = replace(data, train=[pair for _ in range(copies) for pair in copy.deepcopy(data.train)])
    updates = data.updates(seed=0)
    while True:
        began, tokens = time.perf_counter(), 0
        for batches in islice(updates, TURN):
            update(batches)
            tokens += batches[0].target_tokens
        yield tokens, time.perf_counter() - began


def race(data: Prepared, arms: dict[str, tuple[Any, ...]]) -> dict[str, float]:
    """Each arm's tokens a second over the timed steps. An arm is the arguments of `turns`."""
    started: dict[str, Any] = {name: partial(turns, data, *arm) for name, arm in arms.items()}
    rates = {}
    for name, results in in_turns(started, (SKIP + STEPS) // TURN).items():
        tokens, seconds = zip(*results[SKIP // TURN :], strict=True)
        rates[name] = sum(tokens) / sum(seconds)
    return rates


def product_rate(dtype: torch.dtype) -> float:
    """Operations a second in a matrix product: the best of ten, at the size that suits best."""
    rates = []
    for n in (512, 768, 1024, 2048):
        a = torch.randn(n, n).to(dtype)
        for _ in range(10):
            began = time.perf_counter()
            torch.mm(a, a)
            rates.append(2 * n**3 / (time.perf_counter() - began))
    return max(rates)


def operations_per_token(data: Prepared) -> float:
    """In the plain model's matrix products, forward and back, over the timed batches."""
    batches = [batch for (batch,) in islice(data.updates(seed=0), SKIP, SKIP + STEPS)]
    model = Transformer(data.recipe.model).to("meta")  # shapes alone: nothing is computed
    with FlopCounterMode(display=False) as counter:
        for batch in batches:
            model(batch.source.to("meta"), batch.target_in.to("meta")).sum().backward()
    return counter.get_total_flops() / sum(batch.target_tokens for batch in batches)


def measure() -> dict[str, Any]:
    data, dtype = prepare(load_multi30k(), TINY), pick_precision(torch.device("cpu"))
    formats = {str(d).removeprefix("torch."): d for d in (torch.float32, dtype)}

    # The command cannot stop for a turn, so whole runs of it and of the baseline alternate.
    timings: dict[str, list[float]] = {name: [] for name in ("ours", *formats)}
    for repeat in range(REPEATS):
        timings["ours"].append(time_command(SKIP + STEPS if repeat else EPOCH_STEPS))
        if repeat == 0:
            gigabytes = peak_gigabytes()  # before any other child's memory is counted
        for name, each in formats.items():
            timings[name].append(alone(time_baseline, data, each))
    baselines = {name: statistics.median(rates) for name, rates in timings.items()}
    ours = baselines.pop("ours")

    ladder = race(
        data,
        {name: ("baseline", each) for name, each in formats.items()}
        | {name: (name, dtype) for name in rungs(dtype)},
    )
    trainers = race(
        data,
        {name: ("trainer", each) for name, each in formats.items()}
        | {"ten times": ("trainer", dtype, 10), "baseline": ("baseline", torch.float32)},
    )
    precision = str(dtype).removeprefix("torch.")
    peak, operations = alone(product_rate, dtype), operations_per_token(data)
    return {
        "precision": precision,
        "timed_steps": [SKIP + 1, SKIP + STEPS],
        "timings": timings,
        "ours": ours,
        "baseline": baselines,
        "ratio": ours / max(baselines.values()),
        "ratio_float32": trainers["float32"] / trainers["baseline"],
        "peak_gigabytes": gigabytes,
        "step_time_with_ten_times_the_corpus": trainers[precision] / trainers["ten times"],
        "operations_per_token": operations,
        "product_rate": peak,
        "share_of_product_rate": ours * operations / peak,
        "ladder_baseline": {name: ladder[name] for name in formats},
        "ladder": {name: ladder[name] for name in rungs(dtype)},
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
