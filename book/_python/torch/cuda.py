"""An answer may ask whether there is a GPU."""

from ._missing import rest_of


def is_available() -> bool:
    return False


__getattr__ = rest_of("torch.cuda")
