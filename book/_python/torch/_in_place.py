"""Writing into a tensor. `x.add_(y)` computes `x + y`, and x takes over its numbers and history."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._calls import F, offer
from ._dtypes import Array
from ._graph import Edge, Mode, Node, needs_gradient, node_of, record
from ._missing import NotInThePage
from ._real_names import REAL
from ._tensor import Tensor

FROM_ITSELF = "writing into a tensor from a part of itself (`clone` that first)"


def check_writable(x: Tensor, value: Tensor) -> None:
    stretched = any(not step and size > 1 for step, size in zip(x._array.strides, x._array.shape))
    if stretched and x._array.size:  # PyTorch refuses some such writes, and allows others
        raise NotInThePage("writing into a tensor that `expand` made (`clone` it first)")
    if not Mode.recording or not (needs_gradient(x) or needs_gradient(value)):
        return
    if x._array.dtype.kind not in "fc":
        raise NotInThePage("writing numbers that need a gradient among integers or booleans")
    if x._untracked:
        raise RuntimeError(f"This view {x._untracked}, and cannot be modified inplace.")
    base = x if x._base is None else x._base
    if base._node and not base._node.edges:
        leaf = "a leaf Variable" if base is x else "a view of a leaf Variable"
        raise RuntimeError(f"{leaf} that requires grad is being used in an in-place operation.")


def check_apart(x: Tensor, source: Any) -> None:
    """PyTorch would read from `source` what it had just written into x."""
    if not isinstance(source, Tensor) or source._version is not x._version:
        return
    a, b = x._array, source._array
    if a.__array_interface__ != b.__array_interface__ and np.shares_memory(a, b):
        if not (a.flags.c_contiguous and b.flags.c_contiguous):
            raise NotInThePage(FROM_ITSELF)
        if a.size != b.size or a.ctypes.data != b.ctypes.data:
            raise RuntimeError(
                "unsupported operation: some elements of the input tensor and the written-to"
                " tensor refer to a single memory location. Please clone() the tensor before"
                " performing the operation."
            )


def overwrite(x: Tensor, value: Tensor) -> Tensor:
    """Put the value, which broadcasts to the shape of x, in the place of x."""
    check_writable(x, value)
    new = node_of(value) if Mode.recording else None
    np.copyto(x._array, value._array, casting="unsafe")
    x._version.count += 1
    if not Mode.recording:
        return x

    # Where x lies in its base, the gradient now goes to the value. Elsewhere it goes as before.
    base, look = (x, np.asarray) if x._base is None else (x._base, x._look)

    def elsewhere(g: Array) -> Array:
        rest = g.flatten()
        rest[look(np.arange(g.size).reshape(g.shape))] = 0
        return rest.reshape(g.shape)

    edges = [Edge(new, look)] if new else []
    if base._node:
        edges.append(Edge(base._node, np.zeros_like if base is x else elsewhere))
    if edges:
        base._node = Node(base._array, edges, base._node.owner if base._node else None)
    return x


def in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The form of an operation that ends in an underscore."""

    @functools.wraps(function)
    def update(input: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        for other in [*arguments, *keywords.values()]:
            check_apart(input, other)
        before = record(input._array.copy(), (input, lambda g: g))  # for a rule that needs it
        result = function(before, *arguments, **keywords)
        if result.shape != input.shape:
            raise RuntimeError(
                f"output with shape {list(input.shape)} doesn't match the broadcast shape"
                f" {list(result.shape)}"
            )
        if result.dtype.rank > input.dtype.rank:
            raise RuntimeError(
                f"result type {result.dtype.title} can't be cast to the desired output type"
                f" {input.dtype.title}"
            )
        overwrite(input, result)
        # A rule that needs the result now finds it in `input`, where it could be spoilt.
        for edge in result._node.edges if result._node else []:
            for saved in edge.saved:
                if saved.version is result._version:
                    saved.version, saved.seen = input._version, input._version.count
        return input

    return update


def with_in_place(*aliases: str) -> Callable[[F], F]:
    """Like `operation`, and offer the form with an underscore as well."""

    def decorate(function: F) -> F:
        names = [function.__name__, *aliases]
        offer(function, *names)
        offer(in_place(function), *(f"{name}_" for name in names if f"{name}_" in REAL["Tensor"]))
        return function

    return decorate
