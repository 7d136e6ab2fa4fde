"""Google's ViT-Base weights, put into this package's layers."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from annotated_transformer.inference.checkpoints import Checkpoint
from annotated_transformer.inference.opening import require_kind
from annotated_transformer.language.encoders import class_names

from .classifier import VisionTransformer

REPOSITORY = "google/vit-base-patch16-224"


def load_pretrained(folder: str | Path | None = None) -> tuple[VisionTransformer, list[str]]:
    """The model, ready to evaluate, and the name of each class.

    `folder` holds a ViT classifier, or names one on the hub. Without it, the files of
    google/vit-base-patch16-224 (346 MB) are downloaded into Hugging Face's cache, once.
    """
    checkpoint = Checkpoint(folder or REPOSITORY)
    require_kind(checkpoint.name, checkpoint.family.stacks, ("images",))
    return checkpoint.model(), class_names(checkpoint.settings)


def prepare_photograph(photograph: Image.Image, size: int = 224) -> Tensor:
    """(1, 3, size, size), as the model saw its training images: RGB, square, from −1 to 1."""
    resized = photograph.convert("RGB").resize((size, size), Image.Resampling.BILINEAR)
    pixels = torch.from_numpy(np.array(resized)).permute(2, 0, 1)  # channels first
    return (pixels / 127.5 - 1)[None]
