"""Patches in, class scores out, and the paper's encoder in between."""

import torch
from torch import Tensor, nn

from annotated_transformer.errors import UserError
from annotated_transformer.model import Encoder, ModelConfig


def cut_into_patches(images: Tensor, size: int) -> Tensor:
    """(batch, channels, height, width) → (batch, patches, channels · size · size).

    The patches come in reading order: left to right, then top to bottom. The numbers inside a
    patch are ordered by channel, row and column, as in the kernel of a convolution.
    """
    if images.dim() != 4:
        raise UserError(f"images must be (batch, channels, height, width), not {(*images.shape,)}")
    batch, channels, height, width = images.shape
    if size < 1 or height % size or width % size:
        raise UserError(
            f"{height} × {width} pixels cannot be cut into patches of {size} × {size}: "
            "resize the image, or choose a patch size that divides both sides"
        )
    rows, columns = height // size, width // size
    grid = images.reshape(batch, channels, rows, size, columns, size)
    grid = grid.permute(0, 2, 4, 1, 3, 5)  # (batch, rows, columns, channels, size, size)
    return grid.reshape(batch, rows * columns, channels * size * size)


class VisionTransformer(nn.Module):
    """Classifies square images. `config` shapes the encoder; positions are always learned."""

    def __init__(
        self, config: ModelConfig, *, image_size: int, patch_size: int, channels: int, classes: int
    ):
        super().__init__()
        self.config = config
        self.image_shape = (channels, image_size, image_size)
        self.patch_size = patch_size
        m = 1 + (image_size // patch_size) ** 2  # the class token, then the patches
        self.embedding = nn.Linear(channels * patch_size**2, config.d_model)
        self.class_token = nn.Parameter(torch.zeros(1, 1, config.d_model))
        self.positions = nn.Parameter(torch.randn(m, config.d_model) * 0.02)
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = Encoder(config)
        self.classifier = nn.Linear(config.d_model, classes)

    def forward(self, images: Tensor) -> Tensor:
        """(batch, channels, image_size, image_size) → logits, (batch, classes)."""
        if images.shape[1:] != self.image_shape:
            raise UserError(
                f"this model takes a batch of images of shape {self.image_shape}, "
                f"as (channels, height, width), not a tensor of shape {(*images.shape,)}"
            )
        x = self.embedding(cut_into_patches(images, self.patch_size))  # (batch, m − 1, d_model)
        x = torch.cat([self.class_token.expand(len(x), -1, -1), x], dim=1)  # (batch, m, d_model)
        x = self.encoder(self.dropout(x + self.positions))  # no mask: every patch sees every other
        return self.classifier(x[:, 0])  # only the class token is asked
