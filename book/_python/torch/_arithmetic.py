"""Operations on two operands, element by element. In a rule they are a and b, and y the result."""

import numpy as np

from ._arguments import Operand
from ._calls import operation
from ._dtypes import FLOATING, Array, boolean, dtype, fitted
from ._elementwise import (
    array_of,
    check_tensor,
    common_type,
    elementwise,
    flat,
    float_type,
    number_type,
)
from ._graph import record
from ._in_place import with_in_place
from ._missing import NotInThePage, refusal
from ._shapes import broadcast, laid_out_like
from ._tensor import Tensor, wrap


def scaled(input: Operand, other: Operand, alpha: float) -> Operand:
    if isinstance(alpha, float) and common_type(input, other).rank < FLOATING:
        raise RuntimeError(
            "For integral input tensors, argument alpha must not be a floating point number."
        )
    return other if alpha == 1 else other * alpha


@with_in_place()
def add(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    operands = [input, scaled(input, other, alpha)]
    return elementwise(np.add, common_type(input, other), operands, lambda g: g, lambda g: g)


@with_in_place("subtract")
def sub(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    booleans = [common_type(input), common_type(other)].count(boolean)
    if booleans == 2:
        raise RuntimeError(
            "Subtraction, the `-` operator, with two bool tensors is not supported. Use the `^` or"
            " `logical_xor()` operator instead."
        )
    if booleans:
        raise RuntimeError(
            "Subtraction, the `-` operator, with a bool tensor is not supported. If you are trying"
            " to invert a mask, use the `~` or `logical_not()` operator instead."
        )
    operands = [input, scaled(input, other, alpha)]
    return elementwise(np.subtract, common_type(input, other), operands, lambda g: g, lambda g: -g)


@with_in_place("multiply")
def mul(input: Operand, other: Operand) -> Tensor:
    rules = lambda g, b: g * b, lambda g, a: g * a
    return elementwise(np.multiply, common_type(input, other), [input, other], *rules)


@with_in_place("divide", "true_divide")
def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        rules = lambda g, b: g / b, lambda g, a, b: -g * (np.divide(a, b) / b)
        return elementwise(np.divide, float_type(input, other), [input, other], *rules)
    if rounding_mode not in ("floor", "trunc"):
        raise RuntimeError("div expected rounding_mode to be one of None, 'trunc', or 'floor'")
    check_divisor(input, other)
    function = np.floor_divide if rounding_mode == "floor" else towards_zero
    return elementwise(function, number_type("div", input, other), [input, other], flat, flat)


def towards_zero(a: Array, b: Array) -> Array:
    return np.trunc(a / b) if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def check_divisor(input: Operand, other: Operand) -> None:
    if common_type(input, other).rank < FLOATING and not array_of(other).all():
        raise RuntimeError("ZeroDivisionError")


@with_in_place()
def floor_divide(input: Operand, other: Operand) -> Tensor:
    def no_rule(g: Array) -> Array:
        raise RuntimeError("derivative for aten::floor_divide is not implemented")

    check_divisor(input, other)
    kind = number_type("floor_divide", input, other)
    return elementwise(np.floor_divide, kind, [input, other], no_rule, no_rule)


@with_in_place()
def remainder(input: Operand, other: Operand) -> Tensor:
    check_tensor("remainder", input, other)
    check_divisor(input, other)
    rules = lambda g: g, lambda g, a, b: -g * (a // b)
    return elementwise(np.mod, number_type("remainder", input, other), [input, other], *rules)


@with_in_place()
def fmod(input: Tensor, other: Operand) -> Tensor:
    check_divisor(input, other)
    rules = lambda g: g, lambda g, a, b: -g * np.trunc(a / b)
    return elementwise(np.fmod, number_type("fmod", input, other), [input, other], *rules)


@with_in_place()
def pow(input: Operand, exponent: Operand) -> Tensor:
    check_tensor("pow", input, exponent)
    kind = number_type("pow", input, exponent)
    if kind.rank < FLOATING and isinstance(exponent, int) and exponent < 0:
        raise RuntimeError("Integers to negative integer powers are not allowed.")
    return elementwise(
        np.power if kind.rank >= FLOATING else whole_power,
        kind,
        [input, exponent],
        lambda g, a, b: np.where(b == 0, 0, g * (b * a ** (b - 1.0))),
        lambda g, a, b, y: g * np.where((a == 0) & (b >= 0), 0, y * np.log(a * 1.0)),
    )


def whole_power(a: Array, b: Array) -> Array:
    """Among integers, 2 to the power -1 is 0."""
    return np.where((b < 0) & (np.abs(a) != 1), 0, a ** np.abs(b))


@operation()
def maximum(input: Tensor, other: Tensor) -> Tensor:
    return elementwise(
        np.maximum,
        common_type(input, other),
        [input, other],
        lambda g, a, b: np.where(a < b, 0, np.where(a == b, g / 2, g)),  # a tie is shared
        lambda g, a, b: np.where(a > b, 0, np.where(a == b, g / 2, g)),
    )


@operation()
def minimum(input: Tensor, other: Tensor) -> Tensor:
    return elementwise(
        np.minimum,
        common_type(input, other),
        [input, other],
        lambda g, a, b: np.where(a > b, 0, np.where(a == b, g / 2, g)),
        lambda g, a, b: np.where(a < b, 0, np.where(a == b, g / 2, g)),
    )


@with_in_place("clip")
def clamp(
    input: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None
) -> Tensor:
    if min is None and max is None:
        raise RuntimeError("torch.clamp: At least one of 'min' or 'max' must not be None")
    bounds = [x for x in (min, max) if x is not None]
    if any(np.ndim(x) for x in bounds) and not all(isinstance(x, Tensor) for x in bounds):
        raise refusal(TypeError("clamp() takes two tensors or two numbers as bounds, not a mix"))
    input = input if min is None else clamp_min(input, min)
    return input if max is None else clamp_max(input, max)


@with_in_place()
def clamp_min(input: Tensor, min: Tensor | float) -> Tensor:
    rules = lambda g, a, b: np.where(a >= b, g, 0), lambda g, a, b: np.where(a < b, g, 0)
    kind = number_type("clamp", input, min)
    return elementwise(np.maximum, kind, [input, bound(min, kind)], *rules)


@with_in_place()
def clamp_max(input: Tensor, max: Tensor | float) -> Tensor:
    rules = lambda g, a, b: np.where(a <= b, g, 0), lambda g, a, b: np.where(a > b, g, 0)
    kind = number_type("clamp", input, max)
    return elementwise(np.minimum, kind, [input, bound(max, kind)], *rules)


def bound(x: Operand, kind: dtype) -> Tensor:
    return x if isinstance(x, Tensor) else wrap(fitted(x, kind))


@operation()
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    kind = common_type(input, other)
    if not kind.is_floating_point:
        raise NotImplementedError(f"\"logaddexp_cpu\" not implemented for '{kind.title}'")
    rules = lambda g, a, b: g / (1 + np.exp(b - a)), lambda g, a, b: g / (1 + np.exp(a - b))
    return elementwise(np.logaddexp, kind, [input, other], *rules)


@operation("arctan2")
def atan2(input: Tensor, other: Tensor) -> Tensor:
    def over_square(top: Array, a: Array, b: Array) -> Array:
        return np.where((a == 0) & (b == 0), 0, top / (a * a + b * b))

    rules = lambda g, a, b: over_square(g * b, a, b), lambda g, a, b: over_square(-g * a, a, b)
    return elementwise(np.arctan2, float_type(input, other), [input, other], *rules)


@with_in_place()
def lerp(input: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
    if input.dtype is not end.dtype or not input.dtype.is_floating_point:
        raise NotInThePage(f"`lerp` from {input.dtype} to {end.dtype}")
    if isinstance(weight, Tensor) and weight.ndim and weight.dtype is not input.dtype:
        raise RuntimeError(f"expected dtype {input.dtype} for `weight` but got {weight.dtype}")
    return add(input, mul(sub(end, input), weight))


@with_in_place()
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    if not tensor1.dtype.is_floating_point:
        raise NotInThePage("`addcmul` of integers")
    return add(input, mul(tensor1, tensor2), alpha=value)


def where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """Each element from `input` where the condition holds, and from `other` where it does not."""
    if condition.dtype is not boolean:
        raise RuntimeError(
            "where expected condition to be a boolean tensor, but got a tensor with dtype"
            f" {condition.dtype.title}"
        )
    kind = common_type(input, other)
    arrays = [condition._array, *(array_of(x).astype(kind.numpy) for x in (input, other))]
    broadcast(broadcast(arrays[0].shape, arrays[1].shape), arrays[2].shape)
    return record(
        laid_out_like(np.where(*arrays), arrays),
        (input, lambda g, condition: np.where(condition, g, 0), condition),
        (other, lambda g, condition: np.where(condition, 0, g), condition),
    )
