"""What the layers compute, under PyTorch's names. The files that are named here define them."""

from .._missing import rest_of as _rest_of
from ._activations import (
    gelu,
    leaky_relu,
    log_softmax,
    relu,
    relu6,
    sigmoid,
    silu,
    softmax,
    softplus,
    tanh,
)
from ._losses import cross_entropy, kl_div, mse_loss, nll_loss
from ._norms import layer_norm, normalize, rms_norm
from ._steps import dropout, embedding, linear, one_hot, pad, scaled_dot_product_attention

__getattr__ = _rest_of("torch.nn.functional")
