"""A loss as it is written, and its gradient, in fewer walks through the logits.

A log-softmax is the logits less their log-sum-exp. So one entry of it is one logit less that, and
its mean is the mean logit less that. Written so, neither needs a gradient as large as the logits.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import get_gradient_edge

from annotated_transformer.machine.swaps import Swaps


def loss_and_gradient(
    loss_of: Callable[..., Tensor], logits: Tensor, target: Tensor
) -> tuple[Tensor, Tensor]:
    """`loss_of(logits, target)`, and its gradient. Any other use of the logits is autograd's."""
    log_sums: dict[Tensor, Tensor] = {}  # for each log-softmax of the logits
    reads: dict[Tensor, Tensor | None] = {}  # what was read of them, and where; None is the mean

    def log_softmax(x: Tensor, dim: int, **options: Any) -> Tensor:
        if x is not logits or x._version or dim != -1 or options:  # a version counts changes
            return x.log_softmax(dim, **options)
        log_sum = _LogSumExp.apply(x)
        log_sums[log_p := x - log_sum] = log_sum
        return log_p

    def is_known(x: Tensor, dim: Any) -> bool:
        return x in log_sums and dim == -1 and not (x._version or logits._version)

    def read(value: Tensor, index: Tensor | None) -> Tensor:
        reads[value.requires_grad_()] = index
        return value

    def gather(x: Tensor, dim: int, index: Tensor, **options: Any) -> Tensor:
        if not is_known(x, dim) or options or index.shape[:-1] != x.shape[:-1]:
            return x.gather(dim, index, **options)
        return read(logits.detach().gather(-1, index), index) - log_sums[x]

    def mean(x: Tensor, *args: Any, **options: Any) -> Tensor:
        if args or len(options) != 1 or not is_known(x, options.get("dim")):
            return x.mean(*args, **options)
        return (read(logits.detach().mean(dim=-1, keepdim=True), None) - log_sums[x]).squeeze(-1)

    as_they_were = get_gradient_edge(logits)
    with Swaps({Tensor.log_softmax: log_softmax, Tensor.gather: gather, Tensor.mean: mean}):
        loss = loss_of(logits, target)
    inputs: Any = [as_they_were, *reads]
    gradient, *slopes = torch.autograd.grad(loss, inputs, allow_unused=True)
    gradient = gradient.contiguous()
    for index, slope in zip(reads.values(), slopes, strict=True):
        if slope is not None and index is not None:
            gradient.scatter_add_(-1, index, slope)
        elif slope is not None:
            gradient += slope / logits.size(-1)
    return loss.detach(), gradient


class _LogSumExp(torch.autograd.Function):
    """Of the last axis. Its gradient is the softmax, so the exponentials are kept for that."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        largest, log2_e = x.amax(dim=-1, keepdim=True), math.log2(math.e)
        ctx.e = torch.add(-log2_e * largest, x, alpha=log2_e).exp2_()  # powers of two are quicker
        ctx.total = ctx.e.sum(dim=-1, keepdim=True)
        return largest + ctx.total.log()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return ctx.e.mul_(gradient / ctx.total)
