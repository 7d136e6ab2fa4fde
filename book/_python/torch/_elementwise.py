"""What all operations that work element by element have in common."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _dtypes
from ._arguments import Operand
from ._dtypes import FLOATING, Array, dtype, of_number, promote_types, promote_weakly
from ._graph import RESULT, needs_gradient, record
from ._missing import NotInThePage, refusal
from ._shapes import broadcast, laid_out_like
from ._tensor import Tensor

Rule = Callable[..., Array]


def common_type(*operands: Operand) -> dtype:
    """Tensors with axes have the most say, then tensors without, then plain numbers."""
    return promoted(
        *[(x.dtype, not x.ndim) if isinstance(x, Tensor) else (of_number(x), 2) for x in operands]
    )


@functools.cache
def promoted(*voices: tuple[dtype, int]) -> dtype:
    """The same, for dtypes that come with their place in that order."""
    result = None
    for place in (2, 1, 0):
        if kinds := [kind for kind, own in voices if own == place]:
            result = promote_weakly(functools.reduce(promote_types, kinds), result)
    return result or _dtypes.float32


def float_type(*operands: Operand) -> dtype:
    """The dtype of a result that cannot be whole, such as a quotient or a sine."""
    kind = common_type(*operands)
    return kind if kind.rank >= FLOATING else _dtypes.float32


def number_type(name: str, *operands: Operand) -> dtype:
    """The common dtype, for an operation that is not meant for booleans."""
    kind = common_type(*operands)
    if kind is _dtypes.boolean:
        raise NotInThePage(f"`{name}` of booleans")
    return kind


def check_tensor(name: str, *operands: Operand) -> None:
    if not any(isinstance(x, Tensor) for x in operands):
        raise refusal(TypeError(f"{name}() needs a tensor, but was given only plain numbers"))


def array_of(x: Operand) -> Array:
    return x._array if isinstance(x, Tensor) else np.asarray(x)


def elementwise(
    function: Callable[..., Any], kind: dtype, operands: list[Operand], *rules: Rule
) -> Tensor:
    """`function` of one or two operands, a and b, in this dtype. There is a rule for each.

    A rule names what it needs besides g: `a`, `b`, or the result `y`. Just those are saved.
    """
    arrays = [array_of(x) for x in operands]
    broadcast(arrays[0].shape, arrays[-1].shape)
    working = np.float32 if kind is _dtypes.float16 else kind.numpy
    result = np.asarray(function(*[array.astype(working, copy=False) for array in arrays]))
    if result.dtype.kind != "b":
        result = result.astype(kind.numpy, copy=False)
    values = {"a": operands[0], "b": operands[-1], "y": RESULT}
    wanted = [(x, rule) for x, rule in zip(operands, rules) if needs_gradient(x)]
    edges = [(x, rule, *[values[name] for name in needs_of(rule)]) for x, rule in wanted]
    return record(laid_out_like(result, arrays), *edges)


def needs_of(rule: Rule) -> tuple[str, ...]:
    """The names of its parameters after g."""
    return rule.__code__.co_varnames[1 : rule.__code__.co_argcount]


def flat(g: Array) -> Array:
    """The rule of a function that goes in steps, such as `floor`."""
    return np.zeros_like(g)


def float_of(name: str, x: Tensor) -> dtype:
    if not x.dtype.is_floating_point:
        raise NotImplementedError(f"\"{name}\" not implemented for '{x.dtype.title}'")
    return x.dtype
