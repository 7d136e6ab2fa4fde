"""BERT's checkpoints (Devlin et al., 2019) in our layers."""

from .architecture import Architecture, build_model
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


def _empty(theirs: Settings) -> MaskedLanguageModel:
    config = Architecture(
        **BERT.shape(theirs),
        stacks="encoder",
        positions="learned",
        activation="gelu",
        tanh_gelu=theirs["hidden_act"] != "gelu",
        scale_embedding=False,
    )
    return build_model(config)


def _arrange(weights: Weights, model: MaskedLanguageModel) -> None:
    # BERT adds a third vector, for "first text" or "second text". We only ever give it one text.
    weights["positions.table"] = weights["positions.table"] + weights.pop("texts.weight")[0]
    if "embedding.output.bias" in weights:  # usually a second name, and else the one that they use
        weights["bias"] = weights.pop("embedding.output.bias")


BERT = Family(
    "BertForMaskedLM",
    "encoder",
    _empty,
    _arrange,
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
