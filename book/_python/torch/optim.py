"""No optimiser is here: the exercise on training brings its own, and only names this class."""

from ._missing import NotInThePage, rest_of


class Optimizer:
    def __init__(self, *arguments: object, **keywords: object):
        raise NotInThePage("`torch.optim.Optimizer`")


__getattr__ = rest_of("torch.optim")
