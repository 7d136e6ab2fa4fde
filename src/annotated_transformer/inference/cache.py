"""Two ways to give a search's beams to a model, and to keep its cache in step with them.

In both, `logits(tokens, live)` takes (batch, beams, length) and gives (batch, beams, vocab_size).
`follow(parents)` says that beam j of sentence i now continues what was beam `parents[i, j]`.
`keep(rows)` drops every sentence but those at these indices, which take that order.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from annotated_transformer.model import Cache

TOKENS_A_CALL = 4096  # with no cache, whole texts are read, and all their logits must fit in memory


class BeamRows:
    """Each live beam is a row of the batch, as in the plain search. Any model can be read so."""

    def __init__(self, model: nn.Module, source: Tensor, cache: Cache | None):
        self.model, self.source, self.cache = model, source, cache
        self.row = torch.arange(len(source), device=source.device)[:, None]  # of each beam's past

    def logits(self, tokens: Tensor, live: Tensor) -> Tensor:
        rows, target = self.row[live], tokens[live]
        if self.cache:
            self.cache.kept, self.cache.memory = tree_map(
                lambda kept: self._rows_of(kept, rows), (self.cache.kept, self.cache.memory)
            )
        self.source = self.source[rows]
        self.row[live] = torch.arange(len(rows), device=rows.device)
        if self.cache:
            last = self.model(self.source, target[:, -1:], cache=self.cache)[:, -1]
        else:
            size = max(TOKENS_A_CALL // (self.source.size(1) + target.size(1)), 1)
            calls = zip(self.source.split(size), target.split(size), strict=True)
            last = torch.cat([self.model(*call)[:, -1].clone() for call in calls])
        return last.new_zeros(*live.shape, last.size(-1)).index_put_((live,), last)

    def _rows_of(self, kept: Any, rows: Tensor) -> Any:
        if kept is None or isinstance(kept, int | float):
            return kept
        if isinstance(kept, Tensor) and kept.shape[:1] == (len(self.source),):
            return kept[rows]
        raise TypeError(
            f"the cache holds a {getattr(kept, 'shape', type(kept).__name__)}, which cannot follow "
            f"{len(self.source)} beams: keep tensors with the batch first, or tuples of them"
        )

    def follow(self, parents: Tensor) -> None:
        self.row = self.row.take_along_dim(parents, dim=1)

    def keep(self, rows: Tensor) -> None:
        self.row = self.row[rows]


class BeamCache(Cache):
    """A cache that a sentence's beams share. They stand where its n queries would.

    Every step adds one key for each beam, and a mask lets a beam see only the keys of its own past.
    When beams change places, only that mask is rearranged. This suits the package's parts alone.
    """

    def __init__(self, model: nn.Module, source: Tensor):
        super().__init__()
        self.model, self.source = model, source
        self.past = source.new_empty(len(source), 1, 0, dtype=torch.bool)  # (batch, beams, keys)
        self.room: dict[nn.Module, list[Tensor]] = {}  # what is kept lies at the start of these

    def logits(self, tokens: Tensor, live: Tensor) -> Tensor:
        return self.model(self.source, tokens[:, :, -1], self)

    def place(self, y: Tensor, positions: Callable[..., Tensor]) -> tuple[Tensor, Tensor]:
        batch, beams, _ = y.shape
        itself = torch.eye(beams, dtype=torch.bool, device=y.device).expand(batch, -1, -1)
        self.past = torch.cat([self.past.expand(-1, beams, -1), itself], dim=2)
        y = positions(y.reshape(batch * beams, 1, -1), start=self.length)  # all at one position
        self.length += 1
        return y.reshape(batch, beams, -1), self.past[:, None]

    def append(self, attention: nn.Module, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """`torch.cat` would copy all the old keys at every step. These are written after them."""
        if attention not in self.kept:  # no room to spare, as the source's keys never grow
            self.kept[attention] = self.room[attention] = [k.contiguous(), v.contiguous()]
            return self.kept[attention]
        batch, h, start, _ = self.kept[attention][0].shape
        end = start + k.size(2)
        if end > self.room[attention][0].size(2):  # a translation is about as long as its source
            size = end + self.source.size(1) * k.size(2)
            self.room[attention] = [t.new_empty(batch, h, size, t.size(3)) for t in (k, v)]
            for room, old in zip(self.room[attention], self.kept[attention], strict=True):
                room[:, :, :start] = old
        keys, values = self.kept[attention] = [t[:batch, :, :end] for t in self.room[attention]]
        keys[:, :, start:], values[:, :, start:] = k, v
        return keys, values

    def follow(self, parents: Tensor) -> None:
        self.past = self.past.take_along_dim(parents[:, :, None], dim=1)

    def keep(self, rows: Tensor) -> None:
        moved = (rows != torch.arange(len(rows), device=rows.device)).nonzero()[:, 0]
        origins = rows[moved]

        def shrunk(t: Tensor) -> Tensor:  # t[rows], but only the rows that move are copied
            return t.index_copy_(0, moved, t.index_select(0, origins))[: len(rows)]

        self.source, self.past = self.source[rows], self.past[rows]
        self.memory = None if self.memory is None else shrunk(self.memory)
        self.kept = {attention: [shrunk(k), shrunk(v)] for attention, (k, v) in self.kept.items()}
