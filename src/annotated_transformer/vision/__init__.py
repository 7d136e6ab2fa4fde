"""Beyond the paper: its encoder, unchanged, as a Vision Transformer (Dosovitskiy et al., 2021).

`vision.pretrained` loads real weights. It is imported apart, as it needs Hugging Face's client.
"""

from .classifier import VisionTransformer, cut_into_patches

__all__ = ["VisionTransformer", "cut_into_patches"]
