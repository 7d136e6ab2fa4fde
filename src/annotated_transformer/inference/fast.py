"""Quicker forms of the costliest steps of a search.

Each gives what the plain form in its docstring gives, and a test holds it to that.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn

from annotated_transformer.inference.memory import keep_freed_memory

BLOCK = 64
FEW_ROWS = 96  # below this, setting a convolution up costs more than it saves
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
MAX_WORKERS = 4  # each holds a batch in memory

Job = TypeVar("Job")
Result = TypeVar("Result")


def convolution_pays(x: Tensor) -> bool:
    return HAS_AVX512 and x.is_cpu and x.size(0) * x.size(1) >= FEW_ROWS


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, for x of shape (batch, n, width).

    On an x86 CPU, PyTorch hands a matrix product to MKL and a convolution to oneDNN, which is up to
    twice as fast on AMD's processors with AVX-512. A 1×1 convolution is the same product (§3.3).
    """
    batch, n, width = x.shape
    if not convolution_pays(x):
        return nn.functional.linear(x, weight, bias)
    image = x.reshape(1, 1, -1, width).permute(0, 3, 1, 2)  # one pixel for each token
    # Dilation means nothing to a 1×1 kernel, but without it PyTorch may go back to MKL.
    product = nn.functional.conv2d(image, weight.view(-1, width, 1, 1), bias, dilation=2)
    return product.permute(0, 2, 3, 1).reshape(batch, n, -1)


def add_linear(y: Tensor, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`y + x @ weight.T + bias`, written over y, which must be contiguous."""
    if convolution_pays(x):
        return y.add_(linear(x, weight, bias))
    y.view(-1, y.size(-1)).add_(bias).addmm_(x.flatten(0, 1), weight.T)
    return y


@contextmanager
def fast_linears(model: nn.Module) -> Iterator[None]:
    """Inside the block, the model's `nn.Linear`s use `linear`. Their hooks still run."""
    layers = [m for m in model.modules() if type(m) is nn.Linear and "forward" not in vars(m)]
    for layer in layers:
        vars(layer)["forward"] = partial(linear, weight=layer.weight, bias=layer.bias)
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def side_by_side(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`[work(job) for job in jobs]`, with torch's threads shared out among the jobs.

    A search is many small operations. Cores that split each one mostly wait for one another.
    """
    threads = torch.get_num_threads()
    workers = min(threads, len(jobs), MAX_WORKERS)
    if workers <= 1:
        return [work(job) for job in jobs]
    keep_freed_memory(largest=2**25)  # only long lines make larger blocks, and those would pile up
    share = partial(torch.set_num_threads, threads // workers)
    try:
        with ThreadPoolExecutor(workers, initializer=share) as pool:
            return list(pool.map(work, jobs))
    finally:
        torch.set_num_threads(threads)  # the workers' setting is also the default for new threads


def top_k(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`x.topk(k)`, for x of shape (rows, width).

    A maximum is far cheaper than a top-k. The k largest numbers must lie in the k blocks with the
    largest maxima, or in the remainder that fills no block, so only those are searched.
    """
    rows, width = x.shape
    if width <= k * BLOCK:
        return x.topk(k)
    blocks = x.unfold(1, BLOCK, BLOCK).amax(dim=-1).topk(k).indices
    inside = blocks[:, :, None] * BLOCK + torch.arange(BLOCK, device=x.device)
    remainder = torch.arange(width - width % BLOCK, width, device=x.device)
    columns = torch.cat([inside.flatten(1), remainder.expand(rows, -1)], dim=1)
    values, chosen = x.gather(1, columns).topk(k)
    return values, columns.gather(1, chosen)
