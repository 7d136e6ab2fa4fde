"""Where the model runs, and that device's random numbers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import torch

from annotated_transformer.errors import UserError


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, if this machine has it. With no name: CUDA, else Apple's MPS, else CPU."""
    name = None if name is None else str(name).lower()
    if name == "cpu":  # even asking about a card can bring a warning
        return torch.device(name)
    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    usable = [f"cuda:{index}" for index in cards if _has_kernels(index)]
    present = ["cuda"] * ("cuda:0" in usable) + usable
    present += ["mps", "mps:0"] * torch.backends.mps.is_available() + ["cpu"]
    if name is not None and name not in present:
        why = " (this build of torch has no kernels for a card)" * (len(usable) < len(cards))
        raise UserError(f"there is no device {name!r} here{why}; choose from: {', '.join(present)}")
    return torch.device(name or present[0])


def _has_kernels(index: int) -> bool:
    """Code for sm_86 runs on 8.6 to 8.9; code for compute_86 runs on any later card too."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built:  # AMD's cards are listed by other names
        return True
    card = torch.cuda.get_device_capability(index)
    return any(
        (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0])
        for kind, major, minor in built
    )


def device_of(model: torch.nn.Module) -> torch.device:
    return next(chain(model.parameters(), model.buffers()), torch.empty(0)).device


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Inside the block, the CPU and `device` draw from `seed`. Afterwards they go on as before."""
    cards = [device] if device is not None and device.type in ("cuda", "mps") else []
    with torch.random.fork_rng(cards, device_type=cards[0].type if cards else "cpu"):
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would reseed every card
        for card in cards:
            with torch.accelerator.device_index(card.index if card.type == "cuda" else None):
                torch.get_device_module(card.type).manual_seed(seed)
        yield
