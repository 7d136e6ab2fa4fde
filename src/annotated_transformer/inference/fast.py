"""Quicker forms of a search's operations. A test holds each to the plain form."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn

from annotated_transformer.machine.swaps import Swaps

BLOCK = 64
FEW_ROWS = 64  # below this, calling oneDNN costs more than it saves
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


@contextmanager
def operations(batch: Tensor) -> Iterator[None]:
    """Inside the block torch keeps no books for gradients, and may multiply by another library."""
    swap = HAS_AVX512 and batch.is_cpu and not torch.is_autocast_enabled("cpu")
    table: dict = {nn.functional.linear: linear, Tensor.matmul: matmul}
    with torch.inference_mode(), Swaps(table) if swap else nullcontext():
        yield


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, by oneDNN. Torch would use MKL, which leaves AMD's AVX-512 idle."""
    if x.dtype != torch.float32 or x.numel() < FEW_ROWS * x.size(-1):
        return nn.functional.linear(x, weight, bias)
    bias = None if bias is None else bias.contiguous()  # this operator would ignore its stride
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def matmul(x: Tensor, y: Tensor) -> Tensor:
    return linear(x, y.T) if y.dim() == 2 else x @ y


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


def fill_gaps(stays: Tensor) -> Tensor:
    """The indices where `stays` is True, in the order that moves the fewest of them.

    Each gap is filled from the end: [True, False, True, True] gives [0, 3, 2].
    """
    count = int(stays.sum())
    rows = torch.arange(count, device=stays.device)
    rows[~stays[:count]] = count + stays[count:].nonzero()[:, 0]
    return rows
