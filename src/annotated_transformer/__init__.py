"""The Transformer of "Attention Is All You Need", written out to be read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from annotated_transformer.errors import ModelFolderError, UserError

if TYPE_CHECKING:
    from annotated_transformer.inference.translator import Translator
    from annotated_transformer.model import scaled_dot_product_attention

__version__ = "0.2.0"
__all__ = ["ModelFolderError", "Translator", "UserError", "scaled_dot_product_attention"]

# Importing torch takes seconds, and `--help` should not wait for it.
_LAZY = {"Translator": "inference.translator", "scaled_dot_product_attention": "model"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
