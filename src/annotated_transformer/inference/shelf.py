"""Where the key–value cache keeps its numbers.

`torch.cat` copies everything that is already there in order to add a little, and so does indexing
in order to drop a little. A search would do both at every step.
"""

import torch
from torch import Tensor


class Shelf:
    """A tensor, (batch, h, keys, width), that gains keys and loses sentences where it lies.

    When it is full, it moves to where there is room for `spare` more appends like the last.
    """

    def __init__(self, spare: int = 0):
        self.spare = spare
        self.room = torch.empty(0, 0, 0, 0)
        self.keys = 0  # how much of the room is in use

    @property
    def contents(self) -> Tensor:
        return self.room[:, :, : self.keys]

    def append(self, new: Tensor) -> None:
        """`contents = torch.cat([contents, new], dim=2)`."""
        batch, h, count, width = new.shape
        end = self.keys + count
        if end > self.room.size(2):
            room = new.new_empty(batch, h, end + self.spare * count, width)
            if self.keys:
                room[:, :, : self.keys] = self.contents
            self.room = room
        self.room[:, :, self.keys : end] = new
        self.keys = end

    def keep(self, rows: Tensor) -> None:
        """`contents = contents[rows]`, with no row named twice. Only rows that move are copied."""
        moved = (rows != torch.arange(len(rows), device=rows.device)).nonzero()[:, 0]
        self.contents.index_copy_(0, moved, self.contents.index_select(0, rows[moved]))
        self.room = self.room[: len(rows)]


def fill_gaps(stays: Tensor) -> Tensor:
    """The indices where `stays` is True, in the order that moves the fewest of them.

    Each gap is filled from the end: [True, False, True, True] gives [0, 3, 2].
    """
    count = int(stays.sum())
    rows = torch.arange(count, device=stays.device)
    rows[~stays[:count]] = count + stays[count:].nonzero()[:, 0]
    return rows
