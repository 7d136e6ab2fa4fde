"""A key–value cache that all the beams of a sentence share.

Every step adds one key for each beam, and a mask lets a beam see only the keys of its own past.
When beams change places, only that mask is rearranged.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from annotated_transformer.inference.growing import GrowingTensor, moved_rows
from annotated_transformer.model import Cache


class BeamCache(Cache):
    """With it, `model(source, tokens, cache)` reads the newest token of each beam.

    tokens is (batch, beams): the beams stand where a sentence's n queries would.
    """

    def __init__(self, source: Tensor):
        super().__init__()
        self.past = source.new_empty(len(source), 1, 0, dtype=torch.bool)  # (batch, beams, keys)
        self.spare = source.size(1)  # a translation is about as long as its source
        self.stores: dict[nn.Module, tuple[GrowingTensor, GrowingTensor]] = {}

    def place(self, y: Tensor, positions: Callable[..., Tensor]) -> tuple[Tensor, Tensor]:
        batch, beams, _ = y.shape
        itself = torch.eye(beams, dtype=torch.bool, device=y.device).expand(batch, -1, -1)
        self.past = torch.cat([self.past.expand(-1, beams, -1), itself], dim=2)
        y = positions(y.reshape(batch * beams, 1, -1), start=self.length)  # all at one position
        self.length += 1
        return y.reshape(batch, beams, -1), self.past[:, None]

    def append(self, attention: nn.Module, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        if attention not in self.stores:
            self.stores[attention] = GrowingTensor(), GrowingTensor()
        keys, values = self.stores[attention]
        for store, new in (keys, k), (values, v):
            store.append(new)
            store.spare = self.spare  # not before a second append: the source's keys get none
        self.kept[attention] = keys.contents, values.contents
        return self.kept[attention]

    def follow(self, parents: Tensor) -> None:
        """Beam j of sentence i now continues what was beam `parents[i, j]`."""
        self.past = self.past.take_along_dim(parents[:, :, None], dim=1)

    def keep(self, rows: Tensor) -> None:
        """Drop every sentence but those at the indices `rows`, which take that order."""
        self.past, moved = self.past[rows], moved_rows(rows)
        self.memory = None if self.memory is None else self.memory[rows]
        for attention, (keys, values) in self.stores.items():
            keys.keep(rows, moved)
            values.keep(rows, moved)
            self.kept[attention] = keys.contents, values.contents
