"""Functions of one number, applied to each element. In a rule it is a, and y the result."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._calls import operation
from ._dtypes import FLOATING, Array, boolean
from ._elementwise import Rule, elementwise, flat, float_type, number_type
from ._in_place import with_in_place
from ._missing import NotInThePage
from ._tensor import Tensor

erf_of = np.vectorize(math.erf, otypes=[float])


def sigmoid_of(a: Array) -> Array:
    return 1 / (1 + np.exp(-a))


def define(names: str, function: Callable[..., Any], rule: Rule, whole: bool = False) -> None:
    """Offer the function under these names. Unless it is `whole`, integers become float32."""
    name, *aliases = names.split()

    def apply(input: Tensor) -> Tensor:
        kind = number_type(name, input) if whole else float_type(input)
        return elementwise(function, kind, [input], rule)

    apply.__name__ = name
    with_in_place(*aliases)(apply)


define("exp", np.exp, lambda g, y: g * y)
define("exp2", np.exp2, lambda g, y: g * y * math.log(2))
define("expm1", np.expm1, lambda g, y: g * (y + 1))
define("log", np.log, lambda g, a: g / a)
define("log2", np.log2, lambda g, a: g / (a * math.log(2)))
define("log10", np.log10, lambda g, a: g / (a * math.log(10)))
define("log1p", np.log1p, lambda g, a: g / (a + 1))
define("sqrt", np.sqrt, lambda g, y: g / (2 * y))
define("rsqrt", lambda a: 1 / np.sqrt(a), lambda g, y: -0.5 * g * y**3)
define("reciprocal", np.reciprocal, lambda g, y: -g * (y * y))
define("sin", np.sin, lambda g, a: g * np.cos(a))
define("cos", np.cos, lambda g, a: g * -np.sin(a))
define("tan", np.tan, lambda g, y: g * (1 + y * y))
define("asin arcsin", np.arcsin, lambda g, a: g / np.sqrt(1 - a * a))
define("acos arccos", np.arccos, lambda g, a: -g / np.sqrt(1 - a * a))
define("atan arctan", np.arctan, lambda g, a: g / (1 + a * a))
define("sinh", np.sinh, lambda g, a: g * np.cosh(a))
define("cosh", np.cosh, lambda g, a: g * np.sinh(a))
define("tanh", np.tanh, lambda g, y: g * (1 - y * y))
define("sigmoid", sigmoid_of, lambda g, y: g * (1 - y) * y)
define("erf", erf_of, lambda g, a: g * 2 / math.sqrt(math.pi) * np.exp(-a * a))
define("relu", lambda a: np.maximum(a, 0), lambda g, y: np.where(y <= 0, 0, g), whole=True)
define("abs absolute", np.abs, lambda g, a: g * np.sign(a), whole=True)
define("square", np.square, lambda g, a: g * 2 * a, whole=True)
define("sign", lambda a: np.nan_to_num(np.sign(a)), flat, whole=True)
define("floor", np.floor, flat, whole=True)
define("ceil", np.ceil, flat, whole=True)
define("trunc", np.trunc, flat, whole=True)


@with_in_place("negative")
def neg(input: Tensor) -> Tensor:
    if input.dtype is boolean:
        raise RuntimeError(
            "Negation, the `-` operator, on a bool tensor is not supported. If you are trying to"
            " invert a mask, use the `~` or `logical_not()` operator instead."
        )
    return elementwise(np.negative, input.dtype, [input], lambda g: -g)


@operation()
def positive(input: Tensor) -> Tensor:
    if input.dtype is boolean:
        raise RuntimeError("The `+` operator, on a bool tensor is not supported.")
    return input


@with_in_place()
def round(input: Tensor, *, decimals: int | None = None) -> Tensor:
    if decimals is not None and input.dtype.rank < FLOATING:
        raise NotInThePage("`round` of integers to some decimals")
    kind = number_type("round", input)
    return elementwise(lambda a: np.round(a, decimals or 0), kind, [input], flat)


@with_in_place()
def nan_to_num(
    input: Tensor,
    nan: float | None = None,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Tensor:
    def replace(a: Array) -> Array:
        if np.isfinite(a).all():
            return a.copy()
        return np.nan_to_num(a.astype(input.dtype.numpy), True, nan or 0, posinf, neginf)

    return elementwise(replace, input.dtype, [input], lambda g, a: g * np.isfinite(a))
