"""The types of elements, which of them a mixed operation gives, and the one device."""

import math
from typing import Any

import numpy as np

from ._missing import NotInThePage

Array = np.ndarray[Any, Any]
BOOLEAN, INTEGER, FLOATING, COMPLEX = range(4)


class dtype:
    """One of NumPy's types under PyTorch's names. Error messages use `title` and `in_c`."""

    def __init__(self, name: str, title: str, in_c: str, rank: int):
        self.name, self.title, self.in_c, self.rank = name, title, in_c, rank
        self.numpy = np.dtype(name)
        self.itemsize = self.numpy.itemsize
        self.is_floating_point, self.is_complex = rank == FLOATING, rank == COMPLEX

    def __repr__(self) -> str:
        return f"torch.{self.name}"


boolean = dtype("bool", "Bool", "bool", BOOLEAN)
uint8 = dtype("uint8", "Byte", "unsigned char", INTEGER)
int8 = dtype("int8", "Char", "signed char", INTEGER)
int16 = dtype("int16", "Short", "short int", INTEGER)
int32 = dtype("int32", "Int", "int", INTEGER)
int64 = dtype("int64", "Long", "long int", INTEGER)
float16 = dtype("float16", "Half", "c10::Half", FLOATING)
float32 = dtype("float32", "Float", "float", FLOATING)
float64 = dtype("float64", "Double", "double", FLOATING)
complex64 = dtype("complex64", "ComplexFloat", "c10::complex<float>", COMPLEX)
complex128 = dtype("complex128", "ComplexDouble", "c10::complex<double>", COMPLEX)

ALL = [boolean, uint8, int8, int16, int32, int64, float16, float32, float64, complex64, complex128]
FROM_NUMPY = {each.numpy: each for each in ALL}
ALIASES = {"short": int16, "int": int32, "long": int64, "half": float16, "float": float32}
ALIASES |= {"double": float64, "cfloat": complex64, "cdouble": complex128}


def of_number(number: complex) -> dtype:
    """The dtype that a plain Python number is given."""
    if isinstance(number, int):
        return boolean if isinstance(number, bool) else int64
    return float32 if isinstance(number, float) else complex64


def promote_types(a: dtype, b: dtype) -> dtype:
    """The dtype of a + b. Unlike NumPy, PyTorch never widens a float to hold an integer."""
    low, high = (a, b) if a.rank <= b.rank else (b, a)
    if low.rank < FLOATING <= high.rank:
        return high
    return FROM_NUMPY[np.promote_types(a.numpy, b.numpy)]


def promote_weakly(strong: dtype, weak: dtype | None) -> dtype:
    """The dtype where one side is a single number, which counts only if it is of a higher kind."""
    if weak is None:
        return strong
    if weak.is_complex and strong.is_floating_point:
        if strong is float16:
            raise NotInThePage("`torch.complex32`")
        return promote_types(strong, complex64)
    return weak if weak.rank > strong.rank else strong


def fitted(number: Any, kind: dtype) -> Array:
    """A number as an element of this dtype. One that is too large is refused, such as -1e9."""
    if kind.rank == INTEGER:
        limits = np.iinfo(kind.numpy)
        fits = -limits.max - (limits.min < 0) <= number <= limits.max
    elif kind.rank == FLOATING:
        fits = not math.isfinite(number) or abs(number) <= float(np.finfo(kind.numpy).max)
    else:
        fits = True
    if not fits:
        raise RuntimeError(f"value cannot be converted to type {kind.in_c} without overflow")
    return np.asarray(number).astype(kind.numpy)


def widened(array: Array) -> Array:
    """PyTorch computes in float32 what it stores in float16."""
    return array.astype(np.float32) if array.dtype == np.float16 else array


class finfo:
    def __init__(self, type: dtype = float32):
        if type.rank < FLOATING:
            raise TypeError("torch.finfo() requires a floating point input type.")
        limits = np.finfo(type.numpy)
        self.min, self.max, self.eps = float(limits.min), float(limits.max), float(limits.eps)
        self.tiny = self.smallest_normal = float(limits.smallest_normal)
        self.bits, self.dtype, self.resolution = limits.bits, type.name, 10.0**-limits.precision


class iinfo:
    def __init__(self, type: dtype):
        if type.rank != INTEGER:
            raise TypeError("torch.iinfo() requires an integer input type.")
        limits = np.iinfo(type.numpy)
        self.min, self.max, self.bits, self.dtype = limits.min, limits.max, limits.bits, type.name


class device:
    """There is only the CPU."""

    index = None

    def __init__(self, type: object):
        if str(type) != "cpu":
            raise NotInThePage(f"the device {type!r}")
        self.type = "cpu"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device)

    def __hash__(self) -> int:
        return hash(self.type)

    def __str__(self) -> str:
        return self.type

    def __repr__(self) -> str:
        return "device(type='cpu')"


class Constant:
    """A name that stands for a setting, such as `torch.strided`."""

    def __init__(self, name: str):
        self.name = name

    def __repr__(self) -> str:
        return f"torch.{self.name}"


strided = Constant("strided")
