"""What comes between two linear layers, and the softmax under its older spelling."""

import math

import numpy as np

from .._calls import FUNCTIONS, public
from .._dtypes import Array, boolean, dtype
from .._elementwise import elementwise, float_of
from .._functions import erf_of, sigmoid_of
from .._missing import NotInThePage
from .._tensor import Tensor

tanh, sigmoid = FUNCTIONS["tanh"], FUNCTIONS["sigmoid"]


@public
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return input.relu_() if inplace else input.relu()


@public
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    if inplace or input.dtype is boolean:
        raise NotInThePage("this form of `relu6`")
    return elementwise(
        lambda a: a.clip(0, 6),
        input.dtype,
        [input],
        lambda g, a: np.where((a <= 0) | (a >= 6), 0, g),
    )


@public
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    if inplace:
        raise NotInThePage("the argument `inplace` of `leaky_relu`")
    float_of("leaky_relu", input)
    return input.where(input.gt(0), input * negative_slope)


@public
def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    kind = float_of("gelu", input)
    if approximate == "tanh":
        return 0.5 * input * ((math.sqrt(2 / math.pi) * (input + 0.044715 * input**3)).tanh() + 1)
    if approximate != "none":
        raise RuntimeError("approximate argument must be either none or tanh.")

    def below(a: Array) -> Array:
        return (1 + erf_of(a / math.sqrt(2))) / 2

    def rule(g: Array, a: Array) -> Array:
        return g * (below(a) + a * np.exp(-a * a / 2) / math.sqrt(2 * math.pi))

    return elementwise(lambda a: a * below(a), kind, [input], rule)


@public
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    if inplace:
        raise NotInThePage("the argument `inplace` of `silu`")

    def rule(g: Array, a: Array) -> Array:
        return g * sigmoid_of(a) * (1 + a * (1 - sigmoid_of(a)))

    return elementwise(lambda a: a * sigmoid_of(a), float_of("silu", input), [input], rule)


@public
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    return elementwise(
        lambda a: np.where(a * beta > threshold, a, np.log1p(np.exp(a * beta)) / beta),
        float_of("softplus", input),
        [input],
        lambda g, a: np.where(a * beta > threshold, g, g * sigmoid_of(a * beta)),
    )


def chosen_axis(x: Tensor, dim: int | None) -> int:
    """With no `dim`, PyTorch still takes the axis that it always did. It is not the last."""
    return dim if dim is not None else 0 if x.ndim in (0, 1, 3) else 1


@public
def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None
) -> Tensor:
    return input.softmax(chosen_axis(input, dim), dtype)


@public
def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None
) -> Tensor:
    return input.log_softmax(chosen_axis(input, dim), dtype)
