"""Helpers for layers."""

from ..._missing import rest_of
from . import rnn

__getattr__ = rest_of("torch.nn.utils")
