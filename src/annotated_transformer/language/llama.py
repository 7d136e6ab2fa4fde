"""Llama's layer (Touvron et al., 2023), which SmolLM2 and Mistral share, in our layers."""

from dataclasses import replace

import torch

from .architecture import Architecture, build_model
from .decoder_only import LanguageModel
from .family import Family, Settings, Weights


def empty_llama(theirs: Settings) -> LanguageModel:
    """A model of the shape that their config.json gives."""
    shape = (MISTRAL if theirs["model_type"] == "mistral" else LLAMA).shape(theirs)  # N, groups, …
    shape["d_k"] = shape["d_v"] = shape["d_k"] or shape["d_model"] // shape["h"]
    config = Architecture(
        stacks="decoder",
        pre_norm=True,
        rms_norm=True,
        positions="none",
        rotary_base=float(shape.pop("rotary_base")),
        swiglu=True,
        scale_embedding=False,
        bias=False,
        dropout=0.0,
        **shape,
    )
    return build_model(config)


def _arrange(weights: Weights, model: LanguageModel) -> None:
    model.positions.table = torch.zeros(model.config.max_positions, 1)  # nothing is added
    for name, tensor in weights.items():
        if name.endswith(("w_q.weight", "w_k.weight")):
            # Their planes pair features i and i + d_k / 2 of a head. Ours pair 2i and 2i + 1.
            halves = tensor.unflatten(0, (-1, 2, (model.config.d_k or 0) // 2))
            weights[name] = halves.transpose(1, 2).flatten(0, 2)


LLAMA = Family(
    "LlamaForCausalLM",
    "decoder",
    empty_llama,
    _arrange,
    names={
        "model.": "",
        "embed_tokens": "embedding",
        "lm_head": "embedding.output",
        **{f"self_attn.{letter}_proj": f"self_attention.w_{letter}" for letter in "qkvo"},
        "mlp.gate_proj": "feed_forward.w_gate",
        "mlp.up_proj": "feed_forward.w_1",
        "mlp.down_proj": "feed_forward.w_2",
        "input_layernorm": "residuals.0.norm",
        "post_attention_layernorm": "residuals.1.norm",
    },
    unused=r"rotary_emb\.inv_freq",  # rope_theta gives it again
    settings={
        "vocab_size": ("vocab_size", 32000),
        "num_hidden_layers": ("N", 32),
        "hidden_size": ("d_model", 4096),
        "intermediate_size": ("d_ff", 11008),
        "num_attention_heads": ("h", 32),
        "num_key_value_heads": ("groups", None),
        "head_dim": ("d_k", None),
        "max_position_embeddings": ("max_positions", 2048),
        "rms_norm_eps": ("eps", 1e-6),
        "rope_theta": ("rotary_base", 10000),
        "tie_word_embeddings": ("tied", False),
        "eos_token_id": (None, 2),
    },
    only={
        "hidden_act": ["silu", "swish"],
        "rope_type": ["default"],
        "type": ["default"],  # its older name
        "partial_rotary_factor": [1],
        "is_causal": [True],
        **{name: [False] for name in ("attention_bias", "mlp_bias", "rope_interleaved")},
    },
    harmless="attention_dropout pretraining_tp is_decoder is_llama_config",
)
_MISTRAL = {
    "intermediate_size": ("d_ff", 14336),
    "num_key_value_heads": ("groups", 8),
    "max_position_embeddings": ("max_positions", 131072),
    "sliding_window": ("window", 4096),
}
MISTRAL = replace(LLAMA, head="MistralForCausalLM", settings=LLAMA.settings | _MISTRAL)
