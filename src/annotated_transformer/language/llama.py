"""Llama's layer (Touvron et al., 2023), which SmolLM2 and Mistral share, in our layers."""

from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.model import ModelConfig

from .architecture import modernise
from .decoder_only import LanguageModel
from .weights import UnscaledEmbedding, UntiedEmbedding, rename, require

_NAMES = {
    "model.": "",
    "embed_tokens": "embedding",
    "lm_head": "embedding.output",
    **{f"self_attn.{letter}_proj": f"self_attention.w_{letter}" for letter in "qkvo"},
    "mlp.gate_proj": "feed_forward.w_gate",
    "mlp.up_proj": "feed_forward.w_1",
    "mlp.down_proj": "feed_forward.w_2",
    "input_layernorm": "residuals.0.norm",
    "post_attention_layernorm": "residuals.1.norm",
}


def empty_llama(theirs: dict[str, Any]) -> LanguageModel:
    """A model of the shape that their config.json gives."""
    d_k = theirs.get("head_dim") or theirs["hidden_size"] // theirs["num_attention_heads"]
    config = ModelConfig(
        vocab_size=theirs["vocab_size"],
        N=theirs["num_hidden_layers"],
        d_model=theirs["hidden_size"],
        d_ff=theirs["intermediate_size"],
        h=theirs["num_attention_heads"],
        d_k=d_k,
        d_v=d_k,
        max_positions=theirs["max_position_embeddings"],
        eps=theirs["rms_norm_eps"],
        dropout=0.0,
        pre_norm=True,
        positions="none",
    )
    model = modernise(
        LanguageModel(config),
        rms_norm=True,
        swiglu=True,
        rotary_base=theirs.get("rope_theta", 10000),
        groups=theirs.get("num_key_value_heads"),
        window=theirs.get("sliding_window") if theirs["model_type"] == "mistral" else None,
    )
    embedding = UnscaledEmbedding if theirs.get("tie_word_embeddings") else UntiedEmbedding
    model.embedding = embedding(config.vocab_size, config.d_model)
    for part in model.modules():
        if isinstance(part, nn.Linear):
            part.register_parameter("bias", None)
    return model


def build_llama(theirs: dict[str, Any], weights: dict[str, Tensor]) -> LanguageModel:
    """Our model, from their settings and their weights."""
    theirs = theirs | (theirs.get("rope_parameters") or {})  # where newer files keep rope_theta
    require(theirs, hidden_act="silu", attention_bias=False, mlp_bias=False)
    require(theirs, rope_scaling=None, rope_type="default", partial_rotary_factor=1)
    with torch.device("meta"):  # shapes only: no random numbers are drawn just to be replaced
        model = empty_llama(theirs)
    model.positions.table = torch.zeros(model.config.max_positions, 1)  # nothing is added
    ours = rename(weights, _NAMES)
    for name, tensor in ours.items():
        if name.endswith(("w_q.weight", "w_k.weight")):
            # Their planes pair features i and i + d_k / 2 of a head. Ours pair 2i and 2i + 1.
            halves = tensor.unflatten(0, (-1, 2, (model.config.d_k or 0) // 2))
            ours[name] = halves.transpose(1, 2).flatten(0, 2)
    model.load_state_dict(ours, assign=True)
    return model
