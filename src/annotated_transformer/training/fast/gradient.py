"""A loss as it is written, and its gradient, in few walks through the logits.

A log-softmax is the logits less their log-sum-exp. So one entry of it is one logit less that, and
its mean is the mean logit less that. A loss that reads no more never needs the whole of it.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from annotated_transformer.machine.swaps import Swaps
from annotated_transformer.training.fast.deferred import Deferred


def loss_and_gradient(
    loss_of: Callable[..., Tensor], y: Tensor, weight: Tensor, target: Tensor
) -> tuple[Tensor, Tensor]:
    """`loss_of(y @ weight.T, target)`, and its gradient for those logits, in float32."""
    leaf = y.detach().requires_grad_()
    logits, log_p = (Deferred.of(leaf, weight, torch.float32) for _ in range(2))
    exponentials: Any = None  # of the logits, once the loss has asked for their log-softmax
    reads: dict[Tensor, Tensor | None] = {}  # logits that it read, and where; None is the mean

    def log_softmax(x: Tensor, dim: int, **options: Any) -> Tensor:
        nonlocal exponentials
        if x is not logits or not logits.factors or dim != -1 or options or log_p.minus is not None:
            return x.log_softmax(dim, **options)
        z = ((y * math.log2(math.e)) @ weight.T).float()  # powers of two are quicker than of e
        largest = z.amax(dim=-1, keepdim=True)
        total = z.sub_(largest).exp2_().sum(dim=-1, keepdim=True)
        exponentials = z, total
        log_p.minus = (largest * math.log(2) + total.log()).requires_grad_()
        return log_p

    def read(logit: Tensor, index: Tensor | None) -> Tensor:
        reads[logit := logit.float().requires_grad_()] = index
        return logit - log_p.minus

    def gather(x: Tensor, dim: int, index: Tensor, **options: Any) -> Tensor:
        if x is log_p and log_p.factors and dim == -1 and index.shape == (*y.shape[:2], 1):
            return read((y.float() * weight[index[..., 0]]).sum(dim=-1, keepdim=True), index)
        return x.gather(dim, index, **options)

    def mean(x: Tensor, *args: Any, **options: Any) -> Tensor:
        if x is log_p and log_p.factors and not args and options == {"dim": -1}:
            return read(y @ weight.mean(dim=0)[:, None], None)[..., 0]
        return x.mean(*args, **options)

    with Swaps({Tensor.log_softmax: log_softmax, Tensor.gather: gather, Tensor.mean: mean}):
        loss = loss_of(logits, target)
    if exponentials is None:  # it took another way, and autograd has followed it
        return loss.detach(), torch.autograd.grad(loss, logits.edge)[0]

    inputs: Any = [logits.edge, log_p.edge, log_p.minus, *reads]
    of_logits, of_log_p, of_log_sum, *of_reads = torch.autograd.grad(
        loss, inputs, allow_unused=True
    )
    slope = 0 if of_log_sum is None else of_log_sum
    slope -= 0 if of_log_p is None else of_log_p.sum(dim=-1, keepdim=True)
    gradient = exponentials[0].mul_(slope / exponentials[1])  # a log-sum-exp's is the softmax
    for index, part in [(None, of_logits), (None, of_log_p), *zip(reads.values(), of_reads)]:
        if part is not None and index is not None:
            gradient.scatter_add_(-1, index, part)
        elif part is not None:  # a mean's is shared out over the vocabulary
            gradient += part if part.size(-1) > 1 else part / len(weight)
    return loss.detach(), gradient
