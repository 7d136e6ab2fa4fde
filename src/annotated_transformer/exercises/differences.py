"""Compare two values, and put the first difference between them into words."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .wording import say

MOST_SHOWN = 40  # a tensor with more elements than this is described and not printed


def is_ordinary(value: Any) -> bool:
    """Whether this is a tensor whose elements can be read one by one."""
    return isinstance(value, Tensor) and value.layout == torch.strided and not value.is_meta


def kind(value: Any) -> str:
    """What sort of thing a value is, as a noun phrase."""
    if value is None:
        return "None"
    if is_ordinary(value):
        return say("a tensor of shape {shape}", shape=tuple(value.shape))
    if isinstance(value, Tensor):
        return say("a sparse or meta tensor of shape {shape}", shape=tuple(value.shape))
    if isinstance(value, tuple):
        return say("a tuple of {count}", count=len(value))
    if isinstance(value, list):
        return say("a list of {count}", count=len(value))
    if isinstance(value, Real):
        return say("a number")
    return say("of type {name}", name=type(value).__name__)


def shown(value: Any) -> str:
    """A value as text that is short enough to read."""
    if isinstance(value, Tensor):
        if value.numel() > MOST_SHOWN or not is_ordinary(value):
            return kind(value)
        array = np.array(value.tolist())
        text = np.array2string(array, precision=4, suppress_small=True, separator=", ")
        return text.replace("\n\n", "\n")
    if isinstance(value, torch.nn.Module):
        return f"<{type(value).__name__}>"
    if callable(value):
        return "<function>"
    if isinstance(value, Mapping):
        items = [after(f"{key!r}: ", item) for key, item in value.items()]
        brackets = "{}"
    elif isinstance(value, tuple | list):
        items = [shown(item) for item in value]
        brackets = "()" if isinstance(value, tuple) else "[]"
    else:
        return f"{value:.6g}" if isinstance(value, float) else repr(value)[:200]
    items = items if len(items) <= 12 else [*items[:12], "..."]
    separator = ",\n" if any("\n" in item for item in items) else ", "
    return brackets[0] + separator.join(items).replace("\n", "\n ") + brackets[1]


def after(label: str, value: Any) -> str:
    """A label and then a value, with the rows of a matrix still lined up."""
    indent = len(label.split("\n")[-1])
    return label + shown(value).replace("\n", "\n" + " " * indent)


def difference(actual: Any, expected: Any, tolerance: float, part: str = "") -> str | None:
    """A sentence on how `actual` departs from `expected`, or None if it does not.

    `part` names what they are, where that is not the whole result.
    """
    if actual is expected:
        return None
    subject = part or say("The result")
    wrong_kind = say(
        "{subject} should be {expected_kind}, but is {kind}.",
        subject=subject,
        expected_kind=kind(expected),
        kind=kind(actual),
    )
    if actual is None and not part:
        return f"{wrong_kind} {say('Is a `return` missing?')}"

    if isinstance(expected, Tensor):
        if not is_ordinary(actual):
            return wrong_kind
        return tensor_difference(actual.detach().cpu(), expected.detach(), tolerance, subject)

    if isinstance(expected, Mapping):
        if not isinstance(actual, Mapping):
            return wrong_kind
        for key in [*expected, *actual]:
            if key not in actual:
                return say("{subject} should have the key {key!r}.", subject=subject, key=key)
            if key not in expected:
                return say("{subject} should not have the key {key!r}.", subject=subject, key=key)
        parts = [(actual[key], expected[key], f"{subject}[{key!r}]") for key in expected]
    elif isinstance(expected, tuple | list):
        if not isinstance(actual, tuple | list) or len(actual) != len(expected):
            return wrong_kind
        parts = [(actual[i], item, f"{subject}[{i}]") for i, item in enumerate(expected)]
    else:
        if (is_ordinary(actual) or isinstance(actual, np.ndarray)) and actual.ndim == 0:
            actual = actual.item()
        if not isinstance(actual, Real if isinstance(expected, Real) else type(expected)):
            return wrong_kind
        if isinstance(expected, float):
            same = math.isclose(actual, expected, rel_tol=tolerance)
        else:
            same = actual == expected
        return None if same else wrong_value(actual, expected, subject)
    return next(filter(None, (difference(a, e, tolerance, name) for a, e, name in parts)), None)


def wrong_value(actual: Any, expected: Any, subject: str) -> str:
    return say(
        "{subject} should be {expected}, but is {actual}.",
        subject=subject,
        expected=shown(expected),
        actual=shown(actual),
    )


def element_type(x: Tensor) -> str:
    if x.dtype == torch.bool:
        return say("booleans")
    if x.is_complex():
        return say("complex numbers")
    return say("floating-point numbers") if x.is_floating_point() else say("integers")


def tensor_difference(
    actual: Tensor, expected: Tensor, tolerance: float, subject: str
) -> str | None:
    """A sentence on how two tensors differ, or None if they agree."""
    if actual.shape != expected.shape:
        return say(
            "{subject} should have the shape {expected}, but has {actual}.",
            subject=subject,
            expected=tuple(expected.shape),
            actual=tuple(actual.shape),
        )
    if element_type(actual) != element_type(expected):
        return say(
            "{subject} should hold {elements}, but its dtype is {dtype}.",
            subject=subject,
            elements=element_type(expected),
            dtype=actual.dtype,
        )
    if torch.equal(actual, expected):  # as most arguments are, and this is quick to see
        return None
    if expected.is_floating_point():
        # Rounding error grows with the largest number in play, however small this element is.
        largest = expected.nan_to_num(0, 0, 0).abs().max().item() if expected.numel() else 0.0
        slack = tolerance * max(largest, 1.0) / 10
        wrong = ~torch.isclose(actual.double(), expected.double(), tolerance, slack, equal_nan=True)
    else:
        wrong = actual != expected
    if not wrong.any():
        return None
    index = wrong.nonzero()[0].tolist()
    should, does = (x[tuple(index)].item() for x in (expected, actual))
    if not index:
        return wrong_value(does, should, subject)
    return say(
        "{subject} is wrong in {count} of {size} places."
        " At {index} it should be {expected}, but is {actual}.",
        subject=subject,
        count=int(wrong.sum()),
        size=wrong.numel(),
        index=index,
        expected=shown(should),
        actual=shown(does),
    )
