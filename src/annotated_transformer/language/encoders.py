"""The checkpoints of BERT (Devlin et al., 2019) and ViT (Dosovitskiy et al., 2021)."""

from annotated_transformer.vision.classifier import VisionTransformer

from .architecture import Architecture, build_model, put_parts_in
from .bert import MaskedLanguageModel
from .family import GELUS, Family, Settings, Weights

# ViT's files took these over from BERT's.
LAYER_NAMES = {
    "encoder.layer": "encoder.layers",
    "query": "w_q",
    "key": "w_k",
    "value": "w_v",
    "attention.output.dense": "self_attention.w_o",
    "intermediate.dense": "feed_forward.w_1",
    "output.dense": "feed_forward.w_2",
}
LAYER_SETTINGS = {
    "num_hidden_layers": ("N", 12),
    "hidden_size": ("d_model", 768),
    "intermediate_size": ("d_ff", 3072),
    "num_attention_heads": ("h", 12),
    "layer_norm_eps": ("eps", 1e-12),
    "hidden_act": (None, "gelu"),
}


def _empty_bert(theirs: Settings) -> MaskedLanguageModel:
    config = Architecture(
        **BERT.shape(theirs),
        stacks="encoder",
        positions="learned",
        activation="gelu",
        tanh_gelu=theirs["hidden_act"] != "gelu",
        scale_embedding=False,
    )
    return build_model(config)


def _arrange_bert(weights: Weights, model: MaskedLanguageModel) -> None:
    # BERT adds a third vector, for "first text" or "second text". We only ever give it one text.
    weights["positions.table"] = weights["positions.table"] + weights.pop("texts.weight")[0]
    if "embedding.output.bias" in weights:  # usually a second name, and else the one that they use
        weights["bias"] = weights.pop("embedding.output.bias")


BERT = Family(
    "BertForMaskedLM",
    "encoder",
    _empty_bert,
    _arrange_bert,
    names={
        "bert.": "",
        "gamma": "weight",
        "beta": "bias",
        "embeddings.word_embeddings": "embedding",
        "embeddings.position_embeddings.weight": "positions.table",
        "embeddings.token_type_embeddings": "texts",
        "embeddings.LayerNorm": "norm",
        "attention.self": "self_attention",
        "attention.output.LayerNorm": "residuals.0.norm",
        "output.LayerNorm": "residuals.1.norm",
        **LAYER_NAMES,
        "cls.predictions.transform.dense": "top.0",
        "cls.predictions.transform.LayerNorm": "top.2",
        "cls.predictions.decoder": "embedding.output",
        "cls.predictions.bias": "bias",
    },
    unused="pooler|seq_relationship|position_ids",  # for its task on pairs of texts; and 0, 1, 2, …
    settings={
        **LAYER_SETTINGS,
        "vocab_size": ("vocab_size", 30522),
        "max_position_embeddings": ("max_positions", 512),
        "hidden_dropout_prob": ("dropout", 0.1),
        "tie_word_embeddings": ("tied", True),
    },
    only={
        "hidden_act": GELUS,
        "position_embedding_type": ["absolute"],
        "is_decoder": [False],
        "pad_token_id": [0],
    },
    harmless="""attention_probs_dropout_prob classifier_dropout type_vocab_size directionality
        pooler_fc_size pooler_num_attention_heads pooler_num_fc_layers pooler_size_per_head
        pooler_type""",
)


def class_names(theirs: Settings) -> list[str]:
    if names := theirs.get("id2label"):
        return [names[str(i)] for i in range(len(names))]
    return [f"LABEL_{i}" for i in range(theirs.get("num_labels", 2))]


def _empty_vit(theirs: Settings) -> VisionTransformer:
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
    put_parts_in(model)
    return model


def _arrange_vit(weights: Weights, model: VisionTransformer) -> None:
    # They embed patches with a convolution whose stride is its width: a linear layer in disguise.
    weights["embedding.weight"] = weights["embedding.weight"].flatten(1)
    weights["positions"] = weights["positions"][0]  # theirs has a batch axis


VIT = Family(
    "ViTForImageClassification",
    "images",
    _empty_vit,
    _arrange_vit,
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
