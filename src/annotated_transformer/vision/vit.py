"""The checkpoints of ViT (Dosovitskiy et al., 2021) in our layers."""

from torch import nn

from annotated_transformer.language.architecture import Architecture
from annotated_transformer.language.bert_family import LAYER_NAMES, LAYER_SETTINGS
from annotated_transformer.language.family import GELUS, Family, Settings, Weights

from .classifier import VisionTransformer


def class_names(theirs: Settings) -> list[str]:
    if names := theirs.get("id2label"):
        return [names[str(i)] for i in range(len(names))]
    return [f"LABEL_{i}" for i in range(theirs.get("num_labels", 2))]


def _empty(theirs: Settings) -> VisionTransformer:
    activation = theirs["hidden_act"]
    config = Architecture(
        **VIT.shape(theirs),
        pre_norm=True,
        activation="relu" if activation == "relu" else "gelu",
        tanh_gelu=activation in GELUS[1:],
    )
    sizes = {name: theirs[name] for name in ("image_size", "patch_size")}
    classes = len(class_names(theirs))
    model = VisionTransformer(config, **sizes, channels=theirs["num_channels"], classes=classes)
    for part in model.modules():
        if config.tanh_gelu and isinstance(part, nn.GELU):
            part.approximate = "tanh"
    return model


def _arrange(weights: Weights, model: VisionTransformer) -> None:
    # They embed patches with a convolution whose stride is its width: a linear layer in disguise.
    weights["embedding.weight"] = weights["embedding.weight"].flatten(1)
    weights["positions"] = weights["positions"][0]  # theirs has a batch axis


VIT = Family(
    "ViTForImageClassification",
    "images",
    _empty,
    _arrange,
    names={
        "vit.": "",
        "embeddings.patch_embeddings.projection": "embedding",
        "embeddings.cls_token": "class_token",
        "embeddings.position_embeddings": "positions",
        "attention.attention": "self_attention",
        **LAYER_NAMES,
        "layernorm_before": "residuals.0.norm",
        "layernorm_after": "residuals.1.norm",
        "layernorm": "encoder.norm",
    },
    unused="pooler",
    settings={
        **LAYER_SETTINGS,
        "hidden_dropout_prob": ("dropout", 0.0),
        "image_size": (None, 224),
        "patch_size": (None, 16),
        "num_channels": (None, 3),
    },
    only={"hidden_act": [*GELUS, "relu"], "qkv_bias": [True]},
    harmless="attention_probs_dropout_prob encoder_stride pooler_act pooler_output_size",
)
