"""Python's operators, each of which is another spelling of an operation."""

from typing import Any

from ._arguments import UNFIT, Operand, fit
from ._calls import offer
from ._dtypes import FLOATING
from ._missing import NotInThePage, refusal
from ._tensor import Tensor

ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "pow": "pow"}
ARITHMETIC |= {"floordiv": "floor_divide", "mod": "remainder"}
ARITHMETIC |= {"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"}


def binary(special: str, name: str, swapped: bool = False, accepts: Any = Operand) -> None:
    function = getattr(Tensor, name).__wrapped__  # the operation itself, behind its door
    takes_complex = name.rstrip("_") in ("add", "sub", "mul", "div", "eq", "ne")

    def operator(x: Tensor, other: Any) -> Any:
        if (other := fit(other, accepts)) is UNFIT:
            return NotImplemented  # Python then asks the other operand, or raises a TypeError
        if not takes_complex and any(map(is_complex, (x, other))):
            raise NotInThePage(f"`{name}` of complex numbers")
        return function(other, x) if swapped else function(x, other)

    offer(operator, f"__{special}__")


def is_complex(x: Any) -> bool:
    return x.dtype.is_complex if isinstance(x, Tensor) else isinstance(x, complex)


def invert(x: Tensor) -> Tensor:
    if x.dtype.rank >= FLOATING:
        message = "~ (operator.invert) is only implemented on integer and Boolean-type tensors"
        raise refusal(TypeError(message))
    return x.bitwise_not()


def shift(x: Tensor, other: Any) -> None:
    raise NotInThePage("`<<` and `>>`")


for special, name in ARITHMETIC.items():
    binary(special, name)
    # Sums and products keep the tensor first, which decides the result's order in memory.
    binary(f"r{special}", name, swapped=name not in ("add", "mul"))
    binary(f"i{special}", f"{name}_")
for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    binary(name, name)
binary("matmul", "matmul", accepts=Tensor)
offer(invert, "__invert__")
offer(shift, "__lshift__", "__rshift__", "__rlshift__", "__rrshift__")
for special, name in {"__neg__": "neg", "__abs__": "abs", "__pos__": "positive"}.items():
    setattr(Tensor, special, getattr(Tensor, name))
