"""Running the model's own lines, with some of torch's operations done in a quicker way."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode


class Swaps(TorchFunctionMode):
    """Inside the block, and in this thread alone, a call of a key of `table` goes to its value."""

    def __init__(self, table: dict[Any, Callable[..., Tensor]]):
        super().__init__()
        self.table = table

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.table.get(func, func)(*args, **(kwargs or {}))
