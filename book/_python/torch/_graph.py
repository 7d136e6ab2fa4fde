"""The forward pass writes down a graph, and the backward pass walks it, as in chapter 25.

An operation gives `record` its result and, for each input, a rule: a function from the result's
gradient `g` to that input's. The tensors that a rule needs are listed after it:

    record(a * b, (a, lambda g, b: g * b, b), (b, lambda g, a: g * a, a))
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ._dtypes import Array
from ._tensor import Tensor, wrap

RESULT = object()  # among the tensors that a rule needs, this stands for the result


class Mode:
    recording = True  # `no_grad` switches it off


class Saved:
    """A value that a rule needs. It is not copied, so it must not change before the rule runs."""

    def __init__(self, value: Any):
        self.value = value._array if isinstance(value, Tensor) else value
        self.version = value._version if isinstance(value, Tensor) else None
        self.seen = self.version.count if self.version else 0
        self.freed = False

    def read(self) -> Any:
        if self.freed:
            raise RuntimeError(
                "Trying to backward through the graph a second time (or directly access saved"
                " tensors after they have already been freed)."
            )
        if self.version and self.version.count != self.seen:
            raise RuntimeError(
                "one of the variables needed for gradient computation has been modified by an"
                f" inplace operation: a tensor of shape {list(self.value.shape)} is at version"
                f" {self.version.count}; expected version {self.seen} instead."
            )
        return self.value


class Edge(NamedTuple):
    """The way back from a result to one of its inputs."""

    to: "Node"
    rule: Callable[..., Array]
    saved: Iterable[Saved] = ()


class Node:
    """A tensor's place in the graph. A leaf has no edges, and an `owner` to keep its gradient."""

    def __init__(self, array: Array, edges: list[Edge], owner: Tensor | None = None):
        self.shape, self.dtype = array.shape, array.dtype
        self.edges, self.owner = edges, owner

    def __repr__(self) -> str:
        return "<...>"  # PyTorch names its own steps here, which are not always ours


def record(array: Any, *rules: tuple[Any, ...]) -> Tensor:
    """The result of an operation, joined to those of its inputs that need a gradient."""
    result = wrap(array)
    if rules and Mode.recording and result._array.dtype.kind in "fc":
        edges = []
        for x, rule, *needs in rules:
            if isinstance(x, Tensor) and (node := node_of(x)):
                saved = [Saved(result if each is RESULT else each) for each in needs]
                edges.append(Edge(node, rule, saved))
        if edges:
            result._node = Node(result._array, edges)
    return result


def node_of(x: Tensor) -> Node | None:
    """The node of x. If x is a view and its memory was written to, its history is its base's."""
    if x._base is not None and x._seen != x._version.count and (base := x._base._node):
        if x._untracked:
            raise RuntimeError(f"This view {x._untracked}, and its base has been modified inplace.")
        look, x._seen = x._look, x._version.count
        x._node = Node(x._array, [Edge(base, lambda g: put_back(g, look, base.shape))])
    return x._node


def needs_gradient(x: object) -> bool:
    return isinstance(x, Tensor) and bool(x._node or (x._base is not None and x._base._node))


def put_back(g: Array, pick: Callable[[Array], Array], shape: tuple[int, ...]) -> Array:
    """The rule of any operation that only picks elements: each gradient goes back to its place.

    To learn the places, pick from an array in which every element is its own number.
    """
    total = np.zeros(shape, g.dtype)
    places = pick(np.arange(total.size).reshape(shape))
    np.add.at(total.reshape(-1), np.ravel(places), g.ravel())
    return total


def unbroadcast(g: Array, node: Node) -> Array:
    """An input that was used many times, by broadcasting, gets the sum of its gradients."""
    g = np.asarray(g)
    if g.shape != node.shape:
        extra = g.ndim - len(node.shape)
        stretched = [extra + i for i, size in enumerate(node.shape) if size == 1]
        g = g.sum((*range(extra), *stretched)).reshape(node.shape)
    return np.asarray(g if node.dtype.kind == "c" else g.real, node.dtype)


def inputs_first(roots: Iterable[Node]) -> list[Node]:
    """Every node that these depend on, each after all its inputs. A loop, as graphs are deep."""
    order, seen = [], set()
    stack = [(root, False) for root in roots]
    while stack:
        node, finished = stack.pop()
        if finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((edge.to, False) for edge in node.edges)]
    return order


def walk_back(
    starts: list[tuple[Node, Array]], wanted: Callable[[Node], bool], retain: bool
) -> dict[Node, Array]:
    """The gradient of each wanted node that can be reached, from the gradients at the start."""
    order = inputs_first(node for node, _ in starts)
    useful: set[Node] = set()
    for node in order:
        if wanted(node) or any(edge.to in useful for edge in node.edges):
            useful.add(node)

    gradients: dict[Node, Array] = {}

    def add(node: Node, g: Array) -> None:
        g = unbroadcast(g, node)
        gradients[node] = np.asarray(gradients[node] + g) if node in gradients else g

    # On its way, a complex gradient is held as its conjugate. The real rules then hold for it too.
    for node, g in starts:
        add(node, g.conj())
    for node in reversed(order):
        for to, rule, saved in node.edges:
            if to in useful:
                add(to, rule(gradients[node], *(each.read() for each in saved)))
                for each in saved:
                    each.freed = not retain
    return {node: np.array(g.conj()) for node, g in gradients.items() if wanted(node)}
