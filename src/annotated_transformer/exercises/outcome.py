"""Run an answer on one case, and keep everything that can be observed about the call."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .differences import difference
from .exercise import Answer, Case, Exercise
from .wording import say


@dataclass
class Outcome:
    """What a call returned or raised, which arguments it altered, and the gradients it passed."""

    value: Any = None
    error: BaseException | None = None
    altered: list[str] = field(default_factory=list)
    gradients: dict[str, Tensor] = field(default_factory=dict)
    was_float: bool = False


def named_arguments(exercise: Exercise, case: Case) -> dict[str, Any]:
    """The case's values under the names that the task gives them."""
    function = partial(exercise.drive, None) if exercise.drive else exercise.solution
    return dict(inspect.signature(function).bind(*case).arguments)


def copied(value: Any) -> Any:
    """Fresh tensors and containers, so that no call can spoil a case. Layers are shared."""
    if isinstance(value, Tensor):
        return value.clone()
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return [copied(item) for item in value] if isinstance(value, list) else value


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from tensors_in(item)


def gradients_of(value: Any, arguments: Mapping[str, Any]) -> dict[str, Tensor]:
    """The gradient of one fixed, uneven sum of the result, for each argument that wants one.

    If any does, so do the parameters of the arguments that are layers.
    """
    leaves = {k: x for k, x in arguments.items() if isinstance(x, Tensor) and x.requires_grad}
    if not leaves:
        return {}
    for name, layer in arguments.items():
        if isinstance(layer, nn.Module):
            leaves |= dict(layer.named_parameters(prefix=name))
    # A plain sum would hide mistakes: a softmax sums to 1 whatever goes in, so its gradient is 0.
    total = torch.zeros((), requires_grad=True).clone()
    for tensor in tensors_in(value):
        total = total + (tensor.flatten() * torch.arange(tensor.numel()).cos()).sum()
    gradients = torch.autograd.grad(total, list(leaves.values()), materialize_grads=True)
    return dict(zip(leaves, gradients, strict=True))


def attempt(exercise: Exercise, answer: Answer, case: Case) -> Outcome:
    """Call the answer. Whatever it raises is part of the outcome, except an interrupt."""
    arguments = named_arguments(exercise, case)
    given = copied(arguments)
    call = partial(exercise.drive, answer) if exercise.drive else answer
    try:
        value = call(*given.values())
        gradients = gradients_of(value, arguments)
    except (Exception, SystemExit) as error:
        return Outcome(error=error)
    altered = [name for name in arguments if difference(given[name], arguments[name], 0.0)]
    if exercise.takes_float and isinstance(value, float):
        return Outcome(torch.tensor(value), None, altered, was_float=True)
    return Outcome(value, None, altered, gradients)


def fault(actual: Outcome, expected: Outcome, tolerance: float) -> str | None:
    """How the outcomes of two calls that both returned differ, or None if they do not."""
    if found := difference(actual.value, expected.value, tolerance):
        return found
    if actual.altered != expected.altered:
        return say(
            "The result is right, but your function changed its argument {names}, which the caller"
            " still needs. Look for `+=`, an assignment to an element, or a method that works in"
            " place.",
            names=", ".join(actual.altered),
        )
    if actual.was_float:
        return None
    for name, gradient in expected.gradients.items():
        subject = say("Its gradient with respect to {name}", name=name)
        if found := difference(actual.gradients[name], gradient, 10 * tolerance, subject):
            if actual.gradients[name].any():
                advice = say(
                    "Some of it arrives, so look for a part of the result that is treated as"
                    " constant."
                )
            else:
                advice = say(
                    "A gradient does not pass through `.detach()`, `.data`, `.item()`,"
                    " `torch.tensor(...)` or NumPy."
                )
            return " ".join(
                [say("The result is right, but training would go wrong."), found, advice]
            )
    return None


def alike(a: Outcome, b: Outcome, tolerance: float) -> bool:
    """Whether both calls raised, or both returned and nothing tells them apart."""
    if a.error is not None or b.error is not None:
        return a.error is not None and b.error is not None
    return fault(a, b, tolerance) is None
