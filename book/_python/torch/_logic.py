"""Comparisons, and the operations that combine masks. None of them has a gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import Operand
from ._calls import offer, operation
from ._dtypes import FLOATING, Array, boolean, float16
from ._elementwise import array_of, check_tensor, common_type, elementwise, number_type
from ._in_place import with_in_place
from ._tensor import Tensor, wrap


def comparison(names: str, function: Callable[..., Any]) -> None:
    def compare(input: Tensor, other: Operand) -> Tensor:
        kind = common_type(input, other)
        if kind is float16:  # round a plain number first, or 0.1 would not equal 0.1
            return elementwise(lambda a, b: function(np.half(a), np.half(b)), kind, [input, other])
        return elementwise(function, kind, [input, other])

    compare.__name__, *aliases = names.split()
    with_in_place(*aliases)(compare)


def logical(name: str, function: Callable[..., Any]) -> None:
    def combine(input: Tensor, other: Tensor) -> Tensor:
        return elementwise(function, boolean, [input, other])

    combine.__name__ = name
    with_in_place()(combine)


def bitwise(name: str, function: Callable[..., Any]) -> None:
    def combine(input: Operand, other: Operand) -> Tensor:
        kind = common_type(input, other)
        check_tensor(name, input, other)
        if kind.rank >= FLOATING:
            raise NotImplementedError(f"\"{name}_cpu\" not implemented for '{kind.title}'")
        return elementwise(function, kind, [input, other])

    combine.__name__ = name
    with_in_place()(combine)


def test(name: str, function: Callable[..., Any]) -> None:
    def ask(input: Tensor) -> Tensor:
        return elementwise(function, input.dtype, [input])

    offer(ask, name)


comparison("eq", np.equal)
comparison("ne not_equal", np.not_equal)
comparison("lt less", np.less)
comparison("le less_equal", np.less_equal)
comparison("gt greater", np.greater)
comparison("ge greater_equal", np.greater_equal)
logical("logical_and", np.logical_and)
logical("logical_or", np.logical_or)
logical("logical_xor", np.logical_xor)
bitwise("bitwise_and", np.bitwise_and)
bitwise("bitwise_or", np.bitwise_or)
bitwise("bitwise_xor", np.bitwise_xor)
test("isnan", np.isnan)
test("isinf", np.isinf)
test("isneginf", np.isneginf)
test("isposinf", np.isposinf)
test("isfinite", np.isfinite)


@with_in_place()
def logical_not(input: Tensor) -> Tensor:
    return elementwise(np.logical_not, boolean, [input])


@with_in_place()
def bitwise_not(input: Tensor) -> Tensor:
    if input.dtype.rank >= FLOATING:
        raise NotImplementedError(f"\"bitwise_not_cpu\" not implemented for '{input.dtype.title}'")
    return elementwise(np.invert, input.dtype, [input])


@operation()
def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    if input.dtype is not other.dtype:
        raise RuntimeError(f"{input.dtype.title} did not match {other.dtype.title}")
    if rtol < 0 or atol < 0:
        raise RuntimeError("rtol and atol must be greater than or equal to zero")

    def close(a: Array, b: Array) -> Array:
        gap = np.abs(a * 1.0 - b)
        near = (a == b) | (np.isfinite(gap) & (gap <= atol + np.abs(rtol * b)))
        return near | (np.isnan(a) & np.isnan(b)) if equal_nan else near

    return elementwise(close, input.dtype, [input, other])


@operation()
def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(isclose(input, other, rtol, atol, equal_nan)._array.all())


@operation()
def equal(input: Tensor, other: Tensor) -> bool:
    return input.shape == other.shape and bool(input.eq(other)._array.all())


@operation()
def isin(
    elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    check_tensor("isin", elements, test_elements)
    kind = number_type("isin", elements, test_elements).numpy
    a, b = (array_of(x).astype(kind) for x in (elements, test_elements))
    return wrap(np.isin(a, b, assume_unique, invert))
