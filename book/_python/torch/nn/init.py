"""First values for weights."""

from .._calls import public
from .._missing import rest_of
from .._tensor import Tensor


@public
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    tensor.detach().uniform_(a, b)
    return tensor


@public
def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    tensor.detach().normal_(mean, std)
    return tensor


__getattr__ = rest_of("torch.nn.init")
