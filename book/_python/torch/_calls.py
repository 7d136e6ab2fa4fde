"""The door between an answer and an operation: check the arguments, and give it its names.

As in PyTorch, an argument must have the declared type. `torch.sqrt(4)` is refused because `sqrt`
is annotated with `Tensor`, and `x.view(n, d / h)` because a shape is a `Sequence[int]`.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import numpy as np

from . import _dtypes
from ._missing import NotInThePage, refusal
from ._real_names import REAL
from ._tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])
Dims = int | Sequence[int] | None
Operand = Tensor | complex  # as an annotation, `complex` is any number and `float` any real one

FUNCTIONS: dict[str, Callable[..., Any]] = {}  # those that are called as torch.NAME
AS_IN_NUMPY = {"axis": "dim", "keepdims": "keepdim", "x": "input", "a": "input", "x2": "other"}
LEFT_OUT = {"out", "out_dtype", "layout", "memory_format", "names", "pin_memory", "generator"}
UNFIT = object()

# Rotary positions are often written with complex numbers. These operations are enough for that.
TAKE_COMPLEX = """
    add sub mul div neg exp sum real imag conj view_as_real eq ne is_complex is_floating_point
    view view_as reshape reshape_as flatten unflatten squeeze unsqueeze transpose permute expand
    expand_as cat stack split chunk unbind repeat clone contiguous detach to type type_as cpu
    size dim numel item tolist numpy requires_grad_ backward grad copy_ zeros_like ones_like
"""


def fit(value: Any, kind: Any) -> Any:
    """The value as this annotation wants it, or UNFIT."""
    if type(value) is kind or kind is Any:
        return value
    if kind in (int, float, complex):
        return fit_number(value, kind)
    if get_origin(kind) in (UnionType, Union):
        if type(value) in get_args(kind):
            return value
        fits = (fit(value, option) for option in get_args(kind))
        return next((each for each in fits if each is not UNFIT), UNFIT)
    if get_origin(kind) is Sequence:
        if not isinstance(value, tuple | list):
            return UNFIT
        items = tuple(fit(item, get_args(kind)[0]) for item in value)
        return UNFIT if any(item is UNFIT for item in items) else items
    if kind is _dtypes.dtype and isinstance(value, type):  # dtype=bool, dtype=float
        return {bool: _dtypes.boolean, int: _dtypes.int64, float: _dtypes.float64}.get(value, UNFIT)
    return value if isinstance(value, kind) else UNFIT


def fit_number(value: Any, kind: type) -> Any:
    """NumPy's scalars count as numbers, and so does a tensor of one element with no gradient."""
    if isinstance(value, Tensor) and not value.requires_grad:
        if value.ndim == 0 or (kind is int and value._array.size == 1):
            value = value._array.item()
    elif isinstance(value, np.generic):
        value = value.item()
    allowed = {int: (int,), float: (bool, int, float), complex: (bool, int, float, complex)}
    return value if type(value) in allowed[kind] else UNFIT


def described(kind: Any) -> str:
    """An annotation in the words of PyTorch's messages."""
    if get_origin(kind) is Sequence:
        return f"tuple of {described(get_args(kind)[0])}s"
    if get_args(kind):
        return " or ".join(described(each) for each in get_args(kind) if each is not NoneType)
    return "Number" if kind in (float, complex) else kind.__name__


def type_name(value: Any) -> str:
    kind = type(value)
    if kind in (tuple, list) and value:
        return f"{kind.__name__} of {', '.join(dict.fromkeys(map(type_name, value)))}"
    in_full = kind.__module__ in ("numpy", "torch.return_types")
    return f"{kind.__module__}.{kind.__name__}" if in_full else kind.__name__


class Door:
    """Calls one operation with checked arguments."""

    def __init__(self, function: Callable[..., Any], name: str):
        self.function, self.name = function, name
        self.signature = inspect.signature(function)
        parameters = self.signature.parameters.values()
        self.kinds = {p.name: p.annotation for p in parameters}
        self.in_order = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        self.required = {p.name for p in parameters if p.default is p.empty}
        self.open = any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)
        self.takes_complex = name.startswith("__") or function.__name__ in TAKE_COMPLEX.split()

    def __call__(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.open:  # it sorts its arguments out by itself
            return self.function(*arguments, **keywords)
        if len(arguments) > len(self.in_order):
            raise self.refuse(f"takes at most {len(self.in_order)} positional arguments")
        given = dict(zip(self.in_order, arguments))
        for key, value in keywords.items():
            key = key if key in self.kinds else AS_IN_NUMPY.get(key, key)
            if key in given:
                raise self.refuse(f"got multiple values for argument {key!r}")
            if key not in self.kinds and key in LEFT_OUT:
                raise NotInThePage(f"the argument `{key}` of `{self.name}`")
            if key not in self.kinds:
                raise self.refuse(f"got an unexpected keyword argument {key!r}")
            given[key] = value
        if absent := self.required - given.keys():
            raise self.refuse(f"missing required arguments: {', '.join(sorted(absent))}")
        return self.function(**{key: self.checked(key, value) for key, value in given.items()})

    def checked(self, key: str, value: Any) -> Any:
        if isinstance(value, Tensor) and value._array.dtype.kind == "c" and not self.takes_complex:
            raise NotInThePage(f"`{self.name}` of complex numbers")
        if (fitting := fit(value, self.kinds[key])) is not UNFIT:
            return fitting
        place = f" (position {self.in_order.index(key) + 1})" if key in self.in_order else ""
        wanted = f"must be {described(self.kinds[key])}, not {type_name(value)}"
        raise refusal(TypeError(f"{self.name}(): argument {key!r}{place} {wanted}"))

    def refuse(self, complaint: str) -> Exception:
        return refusal(TypeError(f"{self.name}() {complaint}"))


def public(function: F, name: str = "") -> F:
    """The function as an answer may call it."""
    door = Door(function, name or function.__name__)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            with np.errstate(all="ignore"):  # PyTorch gives inf and NaN without a warning
                return door(arguments, keywords)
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
        call = public(function, name)
        if name in REAL["torch"]:
            FUNCTIONS[name] = spread(call, 0) if shape_at == 0 else call
        if name in REAL["Tensor"] or name.startswith("__"):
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
