"""Quicker forms of the costliest steps of a search.

Each gives what the plain form in its docstring gives, and a test holds it to that.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from annotated_transformer.model.attention import Attention

BLOCK = 64
FEW_ROWS = 96  # below this, setting a convolution up costs more than it saves
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
MAX_WORKERS = 4  # each holds a batch in memory

Job = TypeVar("Job")
Result = TypeVar("Result")


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, for x of shape (batch, n, width).

    On an x86 CPU, PyTorch hands a matrix product to MKL and a convolution to oneDNN, which is up to
    twice as fast on AMD's processors with AVX-512. A 1×1 convolution is the same product (§3.3).
    """
    batch, n, width = x.shape
    if batch * n < FEW_ROWS or not (x.is_cpu and HAS_AVX512):
        return nn.functional.linear(x, weight, bias)
    image = x.reshape(1, 1, -1, width).permute(0, 3, 1, 2)  # one pixel for each token
    # Dilation means nothing to a 1×1 kernel, but without it PyTorch may go back to MKL.
    product = nn.functional.conv2d(image, weight.view(-1, width, 1, 1), bias, dilation=2)
    return product.permute(0, 2, 3, 1).reshape(batch, n, -1)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """`scaled_dot_product_attention(q, k, v, mask)`, where every query may see at least one key.

    The mask is added to the scores, so that scaling and masking take one pass over them.
    """
    bias = q.new_zeros(()) if mask is None else torch.where(mask, 0.0, -math.inf).to(q.dtype)
    weights = torch.add(bias, q @ k.mT, alpha=q.size(-1) ** -0.5).softmax(dim=-1)
    return weights @ v, weights


@contextmanager
def replaced(forwards: dict[nn.Module, Callable[..., Any]]) -> Iterator[None]:
    """Inside the block, each module runs the given function as its `forward`. Hooks still run."""
    ours = {module: f for module, f in forwards.items() if "forward" not in vars(module)}
    for module, forward in ours.items():
        vars(module)["forward"] = forward
    try:
        yield
    finally:
        for module in ours:
            vars(module).pop("forward", None)


def fast_linears(model: nn.Module) -> AbstractContextManager[None]:
    """Inside the block, the model's `nn.Linear`s use `linear`."""
    layers = [m for m in model.modules() if type(m) is nn.Linear]
    return replaced({m: partial(linear, weight=m.weight, bias=m.bias) for m in layers})


def fast_attention(model: nn.Module) -> AbstractContextManager[None]:
    """Inside the block, Eq. 1 is `attention`. A module that was swapped in is left alone."""
    return replaced({m: attention for m in model.modules() if type(m) is Attention})


@contextmanager
def shortcuts(model: nn.Module) -> Iterator[None]:
    """Inside the block, the model uses both `linear` and `attention`."""
    with fast_linears(model), fast_attention(model):
        yield


def side_by_side(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`[work(job) for job in jobs]`, with torch's threads shared out among the jobs.

    A search is many small operations. Cores that split each one mostly wait for one another.
    """
    threads = torch.get_num_threads()
    workers = min(threads, len(jobs), MAX_WORKERS)
    if workers <= 1:
        return [work(job) for job in jobs]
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
