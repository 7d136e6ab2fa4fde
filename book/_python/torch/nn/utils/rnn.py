"""Padding sentences of unequal length."""

from typing import Any

from ..._calls import public
from ..._creation import full
from ..._missing import refusal, rest_of
from ..._tensor import Tensor


@public
def pad_sequence(
    sequences: Any,
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    rows = list(sequences)
    for i, row in enumerate(rows):
        if not isinstance(row, Tensor):
            got = type(row).__name__
            raise refusal(TypeError(f"expected Tensor as element {i} in argument 0, but got {got}"))
    if not rows or padding_side not in ("left", "right"):
        raise RuntimeError("pad_sequence needs some sequences, and a padding_side of left or right")
    longest = max(map(len, rows))
    shape = (len(rows), longest) if batch_first else (longest, len(rows))
    result = full((*shape, *rows[0].shape[1:]), padding_value, dtype=rows[0].dtype)
    by_row = result if batch_first else result.transpose(0, 1)
    for i, row in enumerate(rows):
        start = longest - len(row) if padding_side == "left" else 0
        by_row[i, start : start + len(row)] = row
    return result


__getattr__ = rest_of("torch.nn.utils.rnn")
