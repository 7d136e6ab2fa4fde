"""Gradients of a function, with no tensor to mark first."""

from collections.abc import Callable
from typing import Any

from . import autograd
from ._missing import NotInThePage, rest_of
from ._tensor import Tensor


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Tensor, Any]:
    """The result, and a function from its gradient to those of the arguments."""
    if has_aux or not all(isinstance(x, Tensor) and not x.requires_grad for x in primals):
        raise NotInThePage("this form of `vjp`")
    leaves = [x.detach().requires_grad_() for x in primals]
    with autograd.enable_grad():
        result = func(*leaves)
    if not isinstance(result, Tensor) or not result.requires_grad:
        raise NotInThePage("this form of `vjp`")

    def back(cotangents: Tensor) -> tuple[Tensor | None, ...]:
        return autograd.grad(result, leaves, cotangents, retain_graph=True, materialize_grads=True)

    return result.detach(), back


__getattr__ = rest_of("torch.func")
