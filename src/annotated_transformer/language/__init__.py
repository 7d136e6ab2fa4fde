"""Since the paper: language models, built from `model/`'s parts (chapters 22 and 23).

Read `decoder_only`, then `sampling`, then `modern` and `architecture`. `language.pretrained`
loads real weights. It is imported apart, as it stands on the loader in `inference/`.
"""

from .architecture import Architecture, build_model, modernise
from .decoder_only import CausalLayer, LanguageModel
from .modern import ModernAttention, RMSNorm, SwiGLU, rotate, sliding_window
from .sampling import generate, next_token_probabilities

__all__ = [
    "Architecture",
    "CausalLayer",
    "LanguageModel",
    "ModernAttention",
    "RMSNorm",
    "SwiGLU",
    "build_model",
    "generate",
    "modernise",
    "next_token_probabilities",
    "rotate",
    "sliding_window",
]
