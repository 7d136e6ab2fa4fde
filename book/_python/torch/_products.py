"""Matrix products. Unlike a sum, a product refuses to mix dtypes."""

import functools
import math
import re
from typing import Any

import numpy as np

from ._calls import operation
from ._dtypes import Array, boolean, widened
from ._graph import record
from ._missing import NotInThePage
from ._shapes import broadcast
from ._tensor import Tensor
from ._views import diagonal, permute, reshape


def check_product(a: Array, b: Array) -> None:
    """PyTorch words the complaint by the kind of product that it had chosen."""
    if not a.ndim or not b.ndim:
        raise RuntimeError(
            f"both arguments to matmul need to be at least 1D, but they are {a.ndim}D and {b.ndim}D"
        )
    batch = math.prod(broadcast(a.shape[:-2], b.shape[:-2]))
    inner, other = a.shape[-1], b.shape[-2 if b.ndim > 1 else 0]
    if inner == other:
        return
    rows = math.prod(a.shape[:-1])
    if b.ndim > 2:
        raise RuntimeError(
            f"Expected size for first two dimensions of batch2 tensor to be: [{batch}, {inner}] but"
            f" got: [{batch}, {other}]."
        )
    if b.ndim == 2:
        raise RuntimeError(
            f"mat1 and mat2 shapes cannot be multiplied ({rows}x{inner} and {other}x{b.shape[1]})"
        )
    raise RuntimeError(f"size mismatch, got input ({rows}), mat ({rows}x{inner}), vec ({other})")


@operation()
def matmul(input: Tensor, other: Tensor) -> Tensor:
    a, b = input._array, other._array
    check_product(a, b)
    if a.dtype != b.dtype:
        raise RuntimeError(
            "expected m1 and m2 to have the same dtype, but got:"
            f" {input.dtype.in_c} != {other.dtype.in_c}"
        )
    if input.dtype is boolean:
        raise NotImplementedError("\"addmm_impl_cpu_\" not implemented for 'Bool'")
    if b.ndim == 1:  # a vector is a matrix of one column, or of one row
        return matmul(input, other[:, None])[..., 0].clone()
    if a.ndim == 1:
        return matmul(input[None], other)[..., 0, :].clone()
    return record(
        np.asarray(widened(a) @ widened(b), a.dtype, order="C"),
        (input, lambda g, b: g @ b.mT, other),
        (other, lambda g, a: a.mT @ g, input),
    )


@operation()
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    if input.ndim != 2 or mat2.ndim != 2:
        raise RuntimeError(f"{'self' if input.ndim != 2 else 'mat2'} must be a matrix")
    return matmul(input, mat2)


@operation()
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    if input.ndim != 3 or mat2.ndim != 3:
        raise RuntimeError(f"batch{1 if input.ndim != 3 else 2} must be a 3D tensor")
    if input.shape[0] != mat2.shape[0]:
        raise RuntimeError(
            "Expected size for first two dimensions of batch2 tensor to be:"
            f" {list(input.shape[::2])} but got: {list(mat2.shape[:2])}."
        )
    return matmul(input, mat2)


@operation()
def mv(input: Tensor, vec: Tensor) -> Tensor:
    if (input.ndim, vec.ndim) != (2, 1):
        raise RuntimeError(f"vector + matrix @ vector expected, got 1, {input.ndim}, {vec.ndim}")
    return matmul(input, vec)


@operation()
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    if (input.ndim, tensor.ndim) != (1, 1):
        raise RuntimeError(f"1D tensors expected, but got {input.ndim}D and {tensor.ndim}D tensors")
    return matmul(input, tensor)


@operation("ger")
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    for name, x in {"self": input, "vec2": vec2}.items():
        if x.ndim != 1:
            raise RuntimeError(f"outer: Expected 1-D argument {name}, but got {x.ndim}-D")
    return input[:, None] * vec2


@operation()
def inner(input: Tensor, other: Tensor) -> Tensor:
    if not input.ndim or not other.ndim:
        return input * other
    rows = reshape(other, (math.prod(other.shape[:-1]), other.shape[-1]))
    return reshape(matmul(input, rows.T), input.shape[:-1] + other.shape[:-1])


def labels_of(term: str, dots: int) -> list[Any]:
    """A label for each axis: its letter, or for the axes under `...` their number from the end."""
    before, found, after = term.partition("...")
    return [*before, *(range(-dots, 0) if found else []), *after]


@operation()
def einsum(equation: Any, *operands: Any) -> Tensor:
    """Give all the operands the same axes in the same order, and multiply them two at a time."""
    if len(operands) == 1 and isinstance(operands[0], tuple | list):
        operands = tuple(operands[0])
    if not isinstance(equation, str) or any(x.dtype.is_complex for x in operands):
        raise NotInThePage("this form of `einsum`")
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(operands):
        raise RuntimeError(
            f"einsum(): {len(terms)} operands in the equation, {len(operands)} given"
        )
    if not all(re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", term) for term in [*terms, right]):
        raise RuntimeError("einsum(): invalid subscript given, subscripts must be in [a-zA-Z]")
    dots = [x.ndim - len(term) + 3 if "..." in term else 0 for term, x in zip(terms, operands)]
    labels = [labels_of(term, n) for term, n in zip(terms, dots)]
    for i, (own, x) in enumerate(zip(labels, operands)):
        if len(own) != x.ndim:
            raise RuntimeError(
                f"einsum(): the number of subscripts in the equation ({len(own)}) does not match"
                f" the number of dimensions ({x.ndim}) for operand {i}"
            )
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    output, used = labels_of(right, max(dots)), [label for own in labels for label in own]
    if len(set(output)) < len(output) or not set(output) <= set(used):
        raise RuntimeError("einsum(): an output subscript is repeated, or is in no input operand")

    order = list(dict.fromkeys([*output, *used]))
    result, *rest = [aligned(x, own, order) for x, own in zip(operands, labels)]
    functools.reduce(broadcast, [x._array.shape for x in (result, *rest)])
    summed = range(len(output), len(order))
    for i, x in enumerate(rest):
        finished = [d for d in summed if all(later.shape[d] == 1 for later in rest[i + 1 :])]
        result = contract(result, x, finished)
    if any(result.shape[d] != 1 for d in summed):
        result = result.sum(tuple(summed))
    return reshape(result, result.shape[: len(output)])


def aligned(x: Tensor, labels: list[Any], order: list[Any]) -> Tensor:
    """x with an axis for every label in `order`. Those that it lacks have length 1."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            i, j = [d for d, each in enumerate(labels) if each == label][:2]
            if x.shape[i] != x.shape[j]:
                raise RuntimeError(f"einsum(): subscript {label} is repeated, but the sizes differ")
            x = diagonal(x, 0, i, j)
            labels = [each for d, each in enumerate(labels) if d not in (i, j)] + [label]
    shape = [x.shape[labels.index(label)] if label in labels else 1 for label in order]
    return reshape(permute(x, [labels.index(label) for label in order if label in labels]), shape)


def contract(a: Tensor, b: Tensor, summed: list[int]) -> Tensor:
    """The sum of a * b over some axes, as one batch of matrix products."""
    for d in summed:
        if a.shape[d] == 1 and b.shape[d] != 1:
            b = b.sum(d, True)
        elif b.shape[d] == 1 and a.shape[d] != 1:
            a = a.sum(d, True)
    summed = [d for d in summed if a.shape[d] != 1]
    if not summed:
        return a * b
    kept = [d for d in range(a.ndim) if d not in summed]
    batch = [d for d in kept if a.shape[d] != 1 and b.shape[d] != 1]
    rows = [d for d in kept if a.shape[d] != 1 and b.shape[d] == 1]
    columns = [d for d in kept if a.shape[d] == 1]

    def grouped(x: Tensor, *groups: list[int]) -> Tensor:
        first = [d for group in groups for d in group]
        x_in_order = permute(x, first + [d for d in range(x.ndim) if d not in first])
        return reshape(x_in_order, [math.prod(x.shape[d] for d in group) for group in groups])

    product = matmul(grouped(a, batch, rows, summed), grouped(b, batch, summed, columns))
    shape = [a.shape[d] for d in batch + rows] + [b.shape[d] for d in columns] + [1] * len(summed)
    return permute(reshape(product, shape), np.argsort(batch + rows + columns + summed).tolist())
