"""The model's last product, put off until something reads it.

The logits are a step's largest tensor. If `forward` returns them unread, the trainer can make
them a slice at a time. If a hook or a subclass does read them, they are there.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves


class Deferred(Tensor):
    """`y @ weight.T - minus`. It is in the graph from the start, and gets its numbers when read."""

    factors: tuple[Tensor, Tensor] | None = None  # y and weight, until then
    minus: Any = None
    edge: Any  # the place in the graph where its gradient arrives

    @staticmethod
    def of(y: Tensor, weight: Tensor, dtype: torch.dtype) -> "Deferred":
        room = _EmptyProduct.apply(y, weight, dtype)
        product = room.as_subclass(Deferred)
        product.factors = y, weight
        product.edge = room.requires_grad and torch.autograd.graph.get_gradient_edge(room)
        return product

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            for x in tree_leaves([args, kwargs]):
                if isinstance(x, Deferred) and x.factors:
                    (y, weight), x.factors = x.factors, None
                    product = y.data @ weight.data.T
                    x.data.copy_(product if x.minus is None else product - x.minus.data)
            return func(*args, **(kwargs or {}))


class _EmptyProduct(torch.autograd.Function):
    """The room for a product, and its usual gradient. Memory that is not touched costs nothing."""

    @staticmethod
    def forward(ctx: Any, y: Tensor, weight: Tensor, dtype: torch.dtype) -> Tensor:
        ctx.save_for_backward(y, weight)
        return y.new_empty(*y.shape[:-1], len(weight), dtype=dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        y, weight = ctx.saved_tensors
        return gradient @ weight, gradient.flatten(0, 1).T @ y.flatten(0, 1), None


def deferring(vocab_size: int) -> dict[Any, Callable[..., Tensor]]:
    """Swaps that put off each product whose result is (batch, n, vocab_size)."""

    def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if bias is not None or input.dim() != 3 or weight.shape != (vocab_size, input.size(-1)):
            return nn.functional.linear(input, weight, bias)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else input.dtype
        # Copies, since either may be changed before the result is read.
        return Deferred.of(input.to(dtype, copy=True), weight.to(dtype, copy=True), dtype)

    def matmul(a: Tensor, b: Tensor) -> Tensor:
        return linear(a, b.T) if b.dim() == 2 else a @ b

    return {nn.functional.linear: linear, Tensor.matmul: matmul}
