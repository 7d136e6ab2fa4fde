"""The part of PyTorch that the exercises need, on NumPy, so that a page can check an answer.

Read it after chapter 25, in this order:

- `_tensor.py` and `_graph.py`: what a tensor is, and the backward pass;
- `_functions.py`, `_arithmetic.py`, `_softmax.py`, `_products.py`: operations and their rules;
- `_views.py` and `_in_place.py`: tensors that share memory, and why PyTorch refuses what it does;
- `nn/`: layers.

It either does what PyTorch does, or raises `NotInThePage`. `tests/page/` holds it to that.
"""

import sys as _sys
from math import e, inf, nan, pi

from . import (
    _arithmetic,
    _calls,
    _complex,
    _conversions,
    _creation,
    _dtypes,
    _einsum,
    _functions,
    _gathering,
    _indexing,
    _joining,
    _logic,
    _missing,
    _printing,
    _products,
    _reductions,
    _selecting,
    _softmax,
    _sorting,
    _views,
    autograd,
    cuda,
    func,
    linalg,
    nn,
    optim,
    random,
)

# isort: split
from . import _operators  # last, for it spells the others' operations
from ._dtypes import device, dtype, finfo, iinfo, promote_types, strided
from ._missing import NotInThePage, never_swallowed
from ._random import default_generator
from ._tensor import Size, Tensor
from .autograd import enable_grad, inference_mode, no_grad, set_grad_enabled

newaxis = None


def get_default_dtype() -> dtype:
    return _dtypes.float32


globals().update(_calls.FUNCTIONS)
globals().update({each.name: each for each in _dtypes.ALL} | _dtypes.ALIASES)
__getattr__ = _missing.rest_of("torch")
_sys.meta_path.append(_missing.MissingModules)
