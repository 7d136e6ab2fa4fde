"""Layers: those of the paper's model, and those that an answer may build for itself."""

from .._missing import rest_of as _rest_of
from . import functional, init, utils
from ._layers import (
    GELU,
    CrossEntropyLoss,
    Dropout,
    Embedding,
    Identity,
    KLDivLoss,
    LayerNorm,
    Linear,
    LogSoftmax,
    NLLLoss,
    ReLU,
    RMSNorm,
    Sigmoid,
    SiLU,
    Softmax,
    Tanh,
    Transformer,
)
from ._module import Module, ModuleList, Parameter, Sequential

__getattr__ = _rest_of("torch.nn")
