"""Each layer keeps its weights and settings, and calls a function of `functional.py`."""

from collections.abc import Sequence
from typing import Any

from .._calls import FUNCTIONS
from .._creation import full
from .._dtypes import float32
from .._missing import NotInThePage
from .._tensor import Tensor
from . import functional as F
from . import init
from ._module import Module, Parameter
from ._steps import check_probability


def weights(shape: Sequence[int], value: float, device: Any, dtype: Any) -> Parameter:
    return Parameter(FUNCTIONS["full"](shape, value, device=device, dtype=dtype or float32))


class Linear(Module):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ):
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = weights((out_features, in_features), 0, device, dtype)
        self.bias = weights((out_features,), 0, device, dtype) if bias else None
        bound = in_features**-0.5 if in_features else 0
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)


class Embedding(Module):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *more: Any,
        **options: Any,
    ):
        super().__init__()
        if more or options:
            raise NotInThePage("the further arguments of `nn.Embedding`")
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = padding_idx
        self.weight = init.normal_(weights((num_embeddings, embedding_dim), 0, None, None))
        if padding_idx is not None:
            self.weight.data[padding_idx] = 0

    @classmethod
    def from_pretrained(
        cls, embeddings: Tensor, freeze: bool = True, *more: Any, **options: Any
    ) -> "Embedding":
        if more or options:
            raise NotInThePage("the further arguments of `from_pretrained`")
        layer = cls(*embeddings.shape)
        layer.weight = Parameter(embeddings, requires_grad=not freeze)
        return layer

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(input, self.weight, self.padding_idx)


class LayerNorm(Module):
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ):
        super().__init__()
        shape = (normalized_shape,) if isinstance(normalized_shape, int) else normalized_shape
        self.normalized_shape, self.eps = tuple(shape), eps
        self.weight = weights(shape, 1, device, dtype) if elementwise_affine else None
        self.bias = weights(shape, 0, device, dtype) if elementwise_affine and bias else None

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(Module):
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ):
        super().__init__()
        shape = (normalized_shape,) if isinstance(normalized_shape, int) else normalized_shape
        self.normalized_shape, self.eps = tuple(shape), eps
        self.weight = weights(shape, 1, device, dtype) if elementwise_affine else None

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)


class Dropout(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False):
        super().__init__()
        check_probability(p)
        self.p, self.inplace = p, inplace

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)


class Identity(Module):
    def __init__(self, *ignored: Any, **as_in_torch: Any):
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input


def layer_of(name: str, function: Any, *settings: str) -> Any:
    """A layer with no weights. It hands its settings, which come in this order, to the function."""

    def initialise(self: Module, *arguments: Any, **keywords: Any) -> None:
        Module.__init__(self)
        if len(arguments) > len(settings) or not keywords.keys() <= set(settings[len(arguments) :]):
            raise TypeError(f"{name}.__init__() takes only these, once each: {list(settings)}")
        self._settings = dict(zip(settings, arguments)) | keywords

    def forward(self: Module, *inputs: Tensor, **named: Tensor) -> Tensor:
        return function(*inputs, **named, **self._settings)

    return type(name, (Module,), {"__init__": initialise, "forward": forward})


LOSS = "weight", "size_average", "ignore_index", "reduce", "reduction"
ReLU = layer_of("ReLU", F.relu, "inplace")
GELU = layer_of("GELU", F.gelu, "approximate")
SiLU = layer_of("SiLU", F.silu, "inplace")
Tanh = layer_of("Tanh", F.tanh)
Sigmoid = layer_of("Sigmoid", F.sigmoid)
Softmax = layer_of("Softmax", F.softmax, "dim")
LogSoftmax = layer_of("LogSoftmax", F.log_softmax, "dim")
KLDivLoss = layer_of("KLDivLoss", F.kl_div, "size_average", "reduce", "reduction", "log_target")
NLLLoss = layer_of("NLLLoss", F.nll_loss, *LOSS)
CrossEntropyLoss = layer_of("CrossEntropyLoss", F.cross_entropy, *LOSS, "label_smoothing")


class Transformer(Module):
    """Only its mask is here. The book's own model is in `annotated_transformer.model`."""

    def __init__(self, *arguments: Any, **keywords: Any):
        raise NotInThePage("`torch.nn.Transformer`")

    @staticmethod
    def generate_square_subsequent_mask(sz: int, device: Any = None, dtype: Any = None) -> Tensor:
        return full((sz, sz), float("-inf"), dtype=dtype, device=device).triu(1)
