"""`einsum`, made of matrix products as PyTorch makes it, so that it needs no rule of its own."""

import functools
import math
import re
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from ._calls import operation
from ._missing import NotInThePage
from ._products import matmul
from ._shapes import broadcast
from ._tensor import Tensor
from ._views import diagonal, permute, reshape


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


@operation()
def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    left, right = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    of_a, of_b = list(ascii_lowercase[: a.ndim]), list(ascii_uppercase[: b.ndim])
    for i, j in zip(left, right, strict=True):
        of_b[j] = of_a[i]
    if a.dtype is not b.dtype or (isinstance(dims, int) and dims < 0):
        raise RuntimeError("tensordot expects one dtype, and dims >= 0")
    kept = [label for label in of_a + of_b if (of_a + of_b).count(label) == 1]
    return einsum(f"{''.join(of_a)},{''.join(of_b)}->{''.join(kept)}", a, b).contiguous()
