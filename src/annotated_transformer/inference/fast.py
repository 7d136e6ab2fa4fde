"""A quicker way to find a search's best candidates. A test holds it to `torch.topk`."""

import torch
from torch import Tensor

BLOCK = 64


def top_k(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`x.topk(k)`, for x of shape (rows, width).

    A maximum is far cheaper than a top-k. The k largest numbers must lie in the k blocks with the
    largest maxima, or in the remainder that fills no block, so only those are searched.
    """
    rows, width = x.shape
    if width <= k * BLOCK:
        return x.topk(k)
    blocks = x.unfold(1, BLOCK, BLOCK).amax(dim=-1).topk(k).indices
    inside = blocks[:, :, None] * BLOCK + torch.arange(BLOCK, device=x.device)
    remainder = torch.arange(width - width % BLOCK, width, device=x.device)
    columns = torch.cat([inside.flatten(1), remainder.expand(rows, -1)], dim=1)
    values, chosen = x.gather(1, columns).topk(k)
    return values, columns.gather(1, chosen)
