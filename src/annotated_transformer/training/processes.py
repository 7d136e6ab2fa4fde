"""Several processes that train one model, as `torchrun` starts them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor

from annotated_transformer.errors import UserError
from annotated_transformer.machine.device import pick_device
from annotated_transformer.notices import to_stderr


def rank() -> int:
    """This process's number. Process 0 alone speaks and writes."""
    return int(os.environ.get("RANK", "0"))


def count() -> int:
    """How many processes share the run."""
    return int(os.environ.get("WORLD_SIZE", "1"))


def say(message: str) -> None:
    if rank() == 0:
        to_stderr(message)


def total(value: Tensor) -> Tensor:
    """The sum of `value` over all processes. Each must call this, and in the same order."""
    if count() > 1:
        dist.all_reduce(value)
    return value


def own_device(name: str | torch.device | None) -> torch.device:
    """`pick_device`, for one of several processes: each needs a card of its own, or the CPU."""
    device = pick_device(name)
    if count() == 1 or device.type == "cpu":
        return device
    if device.type == "mps":
        if name is not None:
            raise UserError("processes cannot share MPS: leave out torchrun, or use --device cpu")
        return torch.device("cpu")
    mine, cards = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
    here = max(int(os.environ.get("LOCAL_WORLD_SIZE", "1")), mine + 1)
    if here > cards:
        raise UserError(
            f"{here} processes need a card each, and this machine has {cards}: "
            f"use --nproc-per-node {cards}, or --device cpu"
        )
    return torch.device("cuda", mine)


@contextmanager
def joined(name: str | torch.device | None) -> Iterator[torch.device]:
    """Meet the other processes, if there are any, and yield the device that is this one's."""
    device = own_device(name)
    if count() == 1:
        yield device
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()
