"""Dropout that needs a quarter of the random numbers."""

import torch
from torch import Tensor, nn

LEVELS = 2**16  # the values that 16 bits can take


def cheap_dropout(x: Tensor, p: float, training: bool = True, inplace: bool = False) -> Tensor:
    """`nn.functional.dropout`, with p rounded to a multiple of 1/65,536.

    A CPU draws random numbers one at a time, and torch's dropout draws one for every element.
    This draws 64-bit words, and cuts each into four.
    """
    dropped_levels = round(p * LEVELS)
    if inplace or not training or not 0 < dropped_levels < LEVELS:
        return nn.functional.dropout(x, p, training, inplace)
    words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device)
    noise = words.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
    # Clamping to two neighbouring values makes a 0/1 mask much faster than a comparison does.
    last_dropped = dropped_levels - LEVELS // 2 - 1
    keep = noise.clamp_(last_dropped, last_dropped + 1).sub_(last_dropped).to(x.dtype)
    return x * keep.mul_(LEVELS / (LEVELS - dropped_levels))
