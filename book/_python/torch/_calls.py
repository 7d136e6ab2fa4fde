"""The door between an answer and an operation: check the arguments, and give it its names.

As in PyTorch, an argument must have the declared type. `torch.sqrt(4)` is refused because `sqrt`
is annotated with `Tensor`, and `x.view(n, d / h)` because a shape is a `Sequence[int]`.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ._arguments import UNFIT, described, fit, type_name
from ._missing import NotInThePage, refusal
from ._real_names import REAL
from ._tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}  # those that are called as torch.NAME
LEFT_OUT = {"out", "out_dtype", "layout", "memory_format", "names", "pin_memory", "generator"}

# What PyTorch writes in C++ also takes NumPy's words. So `x.softmax(axis=-1)` works, although
# `F.softmax(x, axis=-1)`, which is Python, does not.
AS_IN_NUMPY = {"axis": "dim", "keepdims": "keepdim", "x": "input", "a": "input", "x2": "other"}
IN_PYTHON = {"norm", "split"}

# Rotary positions are often written with complex numbers. These operations are enough for that.
TAKE_COMPLEX = """
    add sub mul div neg exp sum real imag conj view_as_real eq ne is_complex is_floating_point
    view view_as reshape reshape_as flatten unflatten squeeze unsqueeze transpose permute expand
    expand_as cat stack split chunk unbind repeat clone contiguous detach to type type_as cpu
    size dim numel item tolist numpy requires_grad_ backward grad copy_ zeros_like ones_like
"""


class Door:
    """Calls one operation with checked arguments."""

    def __init__(self, function: Callable[..., Any], name: str, native: bool, method: bool):
        self.function, self.name = function, name
        parameters = inspect.signature(function).parameters.values()
        self.kinds = {p.name: p.annotation for p in parameters}
        self.in_order = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        self.required = [p.name for p in parameters if p.default is p.empty]
        self.open = any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)
        self.takes_complex = name.startswith("__") or function.__name__ in TAKE_COMPLEX.split()
        self.aliases = AS_IN_NUMPY if native else {}
        self.left_out = LEFT_OUT - {"out"} if method else LEFT_OUT

    def enter(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.open:  # it sorts its arguments out by itself
            return self.function(*arguments, **keywords)
        if len(arguments) > len(self.in_order):
            raise self.refuse(f"takes at most {len(self.in_order)} positional arguments")
        named = {}
        for key, value in keywords.items():
            key = self.known(key)
            if key in named or key in self.in_order[: len(arguments)]:
                raise self.refuse(f"got multiple values for argument {key!r}")
            named[key] = self.checked(key, value)
        for key in self.required[len(arguments) :]:
            if key not in named:
                raise self.refuse(f"missing a required argument: {key!r}")
        return self.function(*map(self.checked, self.in_order, arguments), **named)

    def known(self, key: str) -> str:
        """The name that we give to this keyword."""
        if key in self.kinds:
            return key
        if self.aliases.get(key) in self.kinds:
            return self.aliases[key]
        if key in self.left_out:
            raise NotInThePage(f"the argument `{key}` of `{self.name}`")
        raise self.refuse(f"got an unexpected keyword argument {key!r}")

    def checked(self, key: str, value: Any) -> Any:
        if isinstance(value, Tensor) and value._array.dtype.kind == "c" and not self.takes_complex:
            raise NotInThePage(f"`{self.name}` of complex numbers")
        kind = self.kinds[key]
        if type(value) is kind:
            return value
        if (fitting := fit(value, kind)) is not UNFIT:
            return fitting
        if isinstance(value, complex):
            raise NotInThePage(f"`{self.name}` of complex numbers")
        place = f" (position {self.in_order.index(key) + 1})" if key in self.in_order else ""
        wanted = f"must be {described(kind)}, not {type_name(value)}"
        raise refusal(TypeError(f"{self.name}(): argument {key!r}{place} {wanted}"))

    def refuse(self, complaint: str) -> Exception:
        return refusal(TypeError(f"{self.name}() {complaint}"))


def public(function: F, name: str = "", *, native: bool = False, method: bool = False) -> F:
    """The function as an answer may call it."""
    door = Door(function, name or function.__name__, native, method)
    enter = np.errstate(all="ignore")(door.enter)  # PyTorch gives inf and NaN without a warning

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return enter(arguments, keywords)
        except Exception as error:
            if not isinstance(error, RuntimeError) and "as_in_torch" not in vars(error):
                raise NotInThePage(f"`{door.name}` for these arguments") from error
            error.__traceback__ = None  # so that it ends at the reader's line, as PyTorch's does
            raise

    return call  # type: ignore[return-value]


def spread(function: Callable[..., Any], first: int) -> Callable[..., Any]:
    """Let a shape be given as `2, 3` as well as `(2, 3)`. It is the argument numbered `first`."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        shape = arguments[first:]
        if len(shape) > 1 or (shape and not isinstance(shape[0], tuple | list)):
            arguments = (*arguments[:first], shape)
        return function(*arguments, **keywords)

    return public(call, function.__name__)


def offer(function: Callable[..., Any], *names: str, shape_at: int | None = None) -> None:
    """Make it `torch.NAME` and `Tensor.NAME`: each only if PyTorch has that spelling."""
    for name in names:
        native = name not in IN_PYTHON
        if name in REAL["torch"]:
            call = public(function, name, native=native)
            FUNCTIONS[name] = spread(call, 0) if shape_at == 0 else call
        if name in REAL["Tensor"] or name.startswith("__"):
            call = public(function, name, native=native, method=True)
            setattr(Tensor, name, spread(call, 1) if shape_at == 1 else call)


def operation(*aliases: str, shape_at: int | None = None) -> Callable[[F], F]:
    """Offer a function under its own name and these. Our own calls of it skip the door."""

    def decorate(function: F) -> F:
        offer(function, function.__name__, *aliases, shape_at=shape_at)
        return function

    return decorate


def attribute(function: F) -> F:
    """Make it a property of tensors, such as `x.T`."""
    setattr(Tensor, function.__name__, property(public(function, f"__{function.__name__}")))
    return function
