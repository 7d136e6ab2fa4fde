"""Matrix products. Unlike a sum, a product refuses to mix dtypes."""

import math

import numpy as np

from ._calls import operation
from ._dtypes import Array, boolean, widened
from ._graph import record
from ._missing import NotInThePage
from ._shapes import broadcast
from ._tensor import Tensor
from ._views import reshape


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
        raise NotInThePage("products of boolean matrices")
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


@operation()
def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    return added(input, mm(mat1, mat2), beta, alpha)


@operation()
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    return added(input, bmm(batch1, batch2), beta, alpha)


def added(x: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    if x.dtype is not product.dtype or not x.dtype.is_floating_point:
        raise NotInThePage(f"adding {x.dtype} to a product of {product.dtype} in one step")
    x = x.expand(product.shape)
    return product * alpha + x * beta if beta else product * alpha
