"""What all operations that work element by element have in common."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _dtypes
from ._calls import Operand
from ._dtypes import FLOATING, Array, dtype, promote_types, promote_weakly
from ._graph import RESULT, record
from ._missing import NotInThePage
from ._shapes import broadcast, laid_out_like
from ._tensor import Tensor

Rule = Callable[..., Array]


def common_type(*operands: Operand) -> dtype:
    """Tensors with axes have the most say, then tensors without, then plain numbers."""
    found: list[dtype | None] = [None, None, None]
    for x in operands:
        i, kind = (
            (0 if x.ndim else 1, x.dtype) if isinstance(x, Tensor) else (2, _dtypes.of_number(x))
        )
        earlier = found[i]
        found[i] = kind if earlier in (None, kind) else promote_types(earlier or kind, kind)
    return promote_weakly(found[0], promote_weakly(found[1], found[2]))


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


def array_of(x: Operand) -> Array:
    return x._array if isinstance(x, Tensor) else np.asarray(x)


def elementwise(
    function: Callable[..., Any], kind: dtype, operands: list[Operand], *rules: Rule
) -> Tensor:
    """`function` of one or two operands, a and b, in this dtype. There is a rule for each.

    A rule names what it needs besides g: `a`, `b`, or the result `y`. Just those are saved.
    """
    arrays = [array_of(x) for x in operands]
    functools.reduce(broadcast, [array.shape for array in arrays])
    working = np.dtype(np.float32) if kind is _dtypes.float16 else kind.numpy
    result = np.asarray(function(*(array.astype(working, copy=False) for array in arrays)))
    if result.dtype != bool:
        result = result.astype(kind.numpy, copy=False)
    values = {"a": operands[0], "b": operands[-1], "y": RESULT}
    edges = [
        (
            x,
            rule,
            *(values[name] for name in rule.__code__.co_varnames[1 : rule.__code__.co_argcount]),
        )
        for x, rule in zip(operands, rules)
    ]
    return record(laid_out_like(result, arrays), *edges)


def flat(g: Array) -> Array:
    """The rule of a function that goes in steps, such as `floor`."""
    return np.zeros_like(g)
