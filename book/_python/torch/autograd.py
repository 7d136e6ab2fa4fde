"""What an answer sees of the graph: `requires_grad`, `backward`, `grad` and `no_grad`."""

from collections.abc import Callable, Sequence
from contextlib import ContextDecorator
from typing import Any

import numpy as np

from ._calls import attribute, operation, public
from ._dtypes import FLOATING, Array
from ._graph import Mode, Node, needs_gradient, node_of, walk_back
from ._missing import NotInThePage, refusal, rest_of
from ._tensor import Tensor, wrap

Tensors = Tensor | Sequence[Tensor]


class set_grad_enabled(ContextDecorator):
    """Switches recording at once. As a `with` block, it switches back at the end."""

    def __init__(self, mode: bool):
        self.before, Mode.recording = Mode.recording, mode

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        Mode.recording = self.before

    def __call__(self, function: Any) -> Any:
        self.__exit__()
        raise NotInThePage("`set_grad_enabled` as a decorator")


class no_grad(ContextDecorator):
    """A block, or a decorated function, in which no graph is recorded."""

    recording = False

    def __new__(cls, function: Any = None) -> Any:
        block = super().__new__(cls)
        vars(block)["before"] = []
        return block(function) if callable(function) else block  # @torch.no_grad, with no ()

    def __enter__(self) -> None:
        vars(self)["before"].append(Mode.recording)
        Mode.recording = self.recording

    def __exit__(self, *error: object) -> None:
        Mode.recording = vars(self)["before"].pop()


class enable_grad(no_grad):
    recording = True


def inference_mode(mode: Any = True) -> Any:
    """Here it is `no_grad`. PyTorch also keeps the tensors made in it out of any later graph."""
    return no_grad(mode) if mode else enable_grad()


@operation()
def is_grad_enabled() -> bool:
    return Mode.recording


@attribute
def grad_fn(x: Tensor) -> Node | None:
    node = node_of(x)
    return node if node and node.edges else None


@attribute
def is_leaf(x: Tensor) -> bool:
    return grad_fn(x) is None


@operation()
def requires_grad_(input: Tensor, requires_grad: bool = True) -> Tensor:
    if requires_grad and input.dtype.rank < FLOATING:
        raise RuntimeError("only Tensors of floating point dtype can require gradients")
    if not requires_grad:
        if not is_leaf(input):
            raise RuntimeError("you can only change requires_grad flags of leaf variables.")
        input._node = None
    elif not needs_gradient(input):
        input._node, input._base = Node(input._array, [], owner=input), None
    return input


@operation()
def detach(input: Tensor) -> Tensor:
    return wrap(input._array, input._version)


@operation()
def retain_grad(input: Tensor) -> None:
    if not (node := node_of(input)):
        raise RuntimeError("can't retain_grad on Tensor that has requires_grad=False")
    node.owner = input


def set_data(x: Tensor, new: Tensor) -> None:
    if new._array is not x._array:  # as it is after `x.data -= step`
        if x._base is not None or not is_leaf(x):
            raise NotInThePage("setting the `data` of a view or of a result")
        x._array = new._array
        if x._node:
            x._node.shape, x._node.dtype = new._array.shape, new._array.dtype


def set_grad(x: Tensor, new: Tensor | None) -> None:
    if new is not None and (new.shape, new.dtype) != (x.shape, x.dtype):
        raise RuntimeError("attempting to assign a gradient of another size or dtype to a tensor")
    x._grad = new


def settable(name: str, read: Callable[[Tensor], Any], write: Callable[..., Any]) -> None:
    setattr(Tensor, name, property(read, public(write, f"__{name}")))


settable("requires_grad", needs_gradient, requires_grad_)
settable("data", lambda x: wrap(x._array), set_data)  # unlike `detach`, its writes are not counted
settable("grad", lambda x: x._grad, set_grad)


def listed(tensors: Any) -> list[Any]:
    return [tensors] if tensors is None or isinstance(tensors, Tensor) else list(tensors)


def starts(outputs: Tensors, gradients: Any, create_graph: bool) -> list[tuple[Node, Array]]:
    """Where the backward pass begins. The gradient of a loss with respect to itself is 1."""
    if create_graph:
        raise NotInThePage("gradients of gradients (`create_graph`)")
    outputs = listed(outputs)
    gradients = [None] * len(outputs) if gradients is None else listed(gradients)
    found = []
    for i, (y, g) in enumerate(zip(outputs, gradients, strict=True)):
        if not (node := node_of(y)):
            raise RuntimeError(
                f"element {i} of tensors does not require grad and does not have a grad_fn"
            )
        if g is None and (y.numel() != 1 or y.dtype.is_complex):
            raise RuntimeError("grad can be implicitly created only for scalar outputs")
        if g is not None and g.shape != y.shape:
            raise RuntimeError(
                f"Mismatch in shape: grad_output[{i}] has a shape of {g.shape} and output[{i}] has"
                f" a shape of {y.shape}."
            )
        found.append((node, np.ones_like(y._array) if g is None else g._array))
    return found


@public
def backward(
    tensors: Tensors,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Any = None,
    inputs: Any = None,
) -> None:
    """Add to the `grad` of every leaf that these tensors depend on."""
    if inputs is not None or grad_variables is not None:
        raise NotInThePage("`backward` with `inputs` or `grad_variables`")
    begin = starts(tensors, grad_tensors, create_graph)
    found = walk_back(begin, lambda node: node.owner is not None, bool(retain_graph))
    for node, g in found.items():
        if (x := node.owner) is not None and x._node is node:
            if x._grad is None:
                x._grad = wrap(g)
            else:
                x._grad._array += g


def backward_method(
    input: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    backward(input, gradient, retain_graph, create_graph, inputs=inputs)


backward_method.__name__ = "backward"
operation()(backward_method)


@public
def grad(
    outputs: Tensors,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor | None, ...]:
    """The gradients of the inputs. No tensor's `grad` is touched."""
    if is_grads_batched:
        raise NotInThePage("the argument `is_grads_batched` of `grad`")
    if materialize_grads and allow_unused is False:
        raise refusal(ValueError("Expected allow_unused to be True when materialize_grads=True"))
    begin, inputs = starts(outputs, grad_outputs, create_graph), listed(inputs)
    nodes = [node_of(x) for x in inputs]
    if None in nodes:
        raise RuntimeError("One of the differentiated Tensors does not require grad")
    found = walk_back(begin, set(nodes).__contains__, bool(retain_graph))
    if not (allow_unused or materialize_grads or found.keys() >= set(nodes)):
        raise RuntimeError(
            "One of the differentiated Tensors appears to not have been used in the graph. Set"
            " allow_unused=True if this is the desired behavior."
        )
    unused = [wrap(np.zeros_like(x._array)) if materialize_grads else None for x in inputs]
    return tuple(wrap(found[n]) if n in found else zero for n, zero in zip(nodes, unused))


__getattr__ = rest_of("torch.autograd")
