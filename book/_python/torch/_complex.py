"""Between complex numbers and pairs of real ones, for the rotations of chapter 23.

A complex gradient travels as its conjugate (see `walk_back`), hence the signs in these rules.
"""

import numpy as np

from ._calls import FUNCTIONS, attribute, operation, public
from ._dtypes import Array, float16, float32, float64
from ._graph import record
from ._missing import NotInThePage
from ._shapes import broadcast
from ._tensor import Tensor


def joined(real: Array, imag: Array) -> Array:
    shape = broadcast(real.shape, imag.shape)
    z = np.empty(shape, np.result_type(real, np.complex64))
    z.real, z.imag = real, imag
    return z


def sharing(x: Tensor, result: Tensor) -> Tensor:
    """In PyTorch the result is a view of x. Here it is a copy, so nothing may write to it."""
    result._version = x._version
    result._array.flags.writeable = False
    return result


@operation()
def complex(real: Tensor, imag: Tensor) -> Tensor:
    if real.dtype is float16:
        raise NotInThePage("`torch.complex32`")
    if real.dtype is not imag.dtype or real.dtype not in (float32, float64):
        raise RuntimeError(
            "Expected both inputs to be Float or Double tensors but got"
            f" {real.dtype.title} and {imag.dtype.title}"
        )
    z = joined(real._array, imag._array)
    return record(z, (real, lambda g: g.real), (imag, lambda g: -g.imag))


@operation()
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    complex(abs, angle)  # for its check of the dtypes
    return complex(abs * angle.cos(), abs * angle.sin())


@operation()
def view_as_complex(input: Tensor) -> Tensor:
    if input.shape[-1:] != (2,):
        raise RuntimeError("Tensor must have a last dimension of size 2")
    *steps, last = input.stride()
    if last != 1:
        raise RuntimeError("Tensor must have a last dimension with stride 1")
    if any(step % 2 for step, size in zip(steps, input.shape) if size > 1):
        raise RuntimeError("Tensor must have a stride divisible by 2 for all but last dimension")
    return sharing(input, complex(input[..., 0], input[..., 1]))


@operation()
def view_as_real(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        raise RuntimeError("view_as_real is only supported for complex tensors")
    pairs = np.stack([input._array.real, input._array.imag], -1)
    return sharing(input, record(pairs, (input, lambda g: joined(g[..., 0], -g[..., 1]))))


@attribute
def real(input: Tensor) -> Tensor:
    return view_as_real(input)[..., 0] if input.dtype.is_complex else input


@attribute
def imag(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        raise RuntimeError("imag is not implemented for tensors with non-complex dtypes.")
    return view_as_real(input)[..., 1]


@operation()
def conj(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        return input
    return sharing(input, record(input._array.conj(), (input, np.conj)))


FUNCTIONS.update(real=public(real), imag=public(imag))
