"""Whether a value will do for an argument, going by the argument's annotation."""

import functools
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

from . import _dtypes
from ._tensor import Tensor

Dims = int | Sequence[int] | None
Operand = Tensor | complex  # as an annotation, `complex` is any number and `float` any real one

UNFIT = object()
NUMBERS: dict[type, set[type]] = {
    int: {int},
    float: {bool, int, float},
    complex: {bool, int, float, complex},
}
PYTHONS_TYPES = {bool: _dtypes.boolean, int: _dtypes.int64, float: _dtypes.float64}


@functools.cache
def options(annotation: Any) -> tuple[Any, ...]:
    """`int | None` has two options, and `int` has one."""
    return get_args(annotation) if get_origin(annotation) in (UnionType, Union) else (annotation,)


@functools.cache
def exact_types(annotation: Any) -> set[Any]:
    """The types of the values that need no converting."""
    return {exact for kind in options(annotation) for exact in NUMBERS.get(kind, [kind])}


def fit(value: Any, annotation: Any) -> Any:
    """The value as the annotation wants it, or UNFIT."""
    if annotation is Any or type(value) in exact_types(annotation):
        return value
    for kind in options(annotation):
        if (fitting := converted(value, kind)) is not UNFIT:
            return fitting
    return UNFIT


def converted(value: Any, kind: Any) -> Any:
    if kind in NUMBERS:
        # NumPy's scalars count as numbers, and so does a single element with no gradient.
        single = isinstance(value, Tensor) and value._array.size == 1 and not value.requires_grad
        if isinstance(value, np.generic) or (single and (kind is int or not value.ndim)):
            value = value.item()
        return value if type(value) in NUMBERS[kind] else UNFIT
    if kind is _dtypes.dtype and isinstance(value, type):
        return PYTHONS_TYPES.get(value, UNFIT)
    if isinstance(kind, type):
        return value if isinstance(value, kind) else UNFIT
    if not isinstance(value, tuple | list):  # all that is left is Sequence[...]
        return UNFIT
    items = tuple(fit(item, kind.__args__[0]) for item in value)
    return UNFIT if any(item is UNFIT for item in items) else items


def described(annotation: Any) -> str:
    """An annotation in the words of PyTorch's messages."""
    if get_origin(annotation) is Sequence:
        return f"tuple of {described(get_args(annotation)[0])}s"
    if get_args(annotation):
        return " or ".join(described(kind) for kind in options(annotation) if kind is not NoneType)
    return "Number" if annotation in (float, complex) else annotation.__name__


def type_name(value: Any) -> str:
    kind = type(value)
    if kind in (tuple, list) and value:
        return f"{kind.__name__} of {', '.join(dict.fromkeys(map(type_name, value)))}"
    return f"numpy.{kind.__name__}" if kind.__module__ == "numpy" else kind.__name__
