"""Seeds. The numbers are drawn in `_random.py`."""

from ._missing import rest_of as _rest_of
from ._random import default_generator, fork_rng, manual_seed

__all__ = ["default_generator", "fork_rng", "manual_seed"]
__getattr__ = _rest_of("torch.random")
