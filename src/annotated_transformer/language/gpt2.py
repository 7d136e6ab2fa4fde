"""GPT-2 (Radford et al., 2019) in our layers."""

from .architecture import Architecture, build_model
from .decoder_only import LanguageModel
from .family import GELUS, Family, Settings, Weights


def empty_gpt2(theirs: Settings) -> LanguageModel:
    """A model of the shape that their config.json gives."""
    shape = GPT2.shape(theirs)  # N, d_model, h and so on
    shape["d_ff"] = shape["d_ff"] or 4 * shape["d_model"]
    config = Architecture(
        **shape,
        stacks="decoder",
        pre_norm=True,  # the first change
        positions="learned",  # the second
        activation="gelu",  # the third, by the formula that it was trained with:
        tanh_gelu=theirs.get("activation_function") != "gelu",
        scale_embedding=False,  # the fourth
    )
    return build_model(config)


def _arrange(weights: Weights, model: LanguageModel) -> None:
    for name in list(weights):
        if name.startswith("layers") and weights[name].dim() == 2:
            weights[name] = weights[name].T  # they keep (in, out), and nn.Linear keeps (out, in)
        if "qkv" in name:  # their W_Q, W_K and W_V stand side by side
            for letter, third in zip("qkv", weights.pop(name).chunk(3)):
                weights[name.replace("qkv", f"w_{letter}")] = third


GPT2 = Family(
    "GPT2LMHeadModel",
    "decoder",
    empty_gpt2,
    _arrange,
    names={
        "transformer.": "",
        "wte": "embedding",
        "lm_head": "embedding.output",
        "wpe.weight": "positions.table",
        "h.": "layers.",
        "attn.c_attn": "self_attention.qkv",
        "attn.c_proj": "self_attention.w_o",
        "mlp.c_fc": "feed_forward.w_1",
        "mlp.c_proj": "feed_forward.w_2",
        "ln_1": "residuals.0.norm",
        "ln_2": "residuals.1.norm",
        "ln_f": "norm",
    },
    unused=r"\.attn\.(masked_)?bias",  # their causal mask
    settings={
        "vocab_size": ("vocab_size", 50257),
        "n_layer": ("N", 12),
        "n_embd": ("d_model", 768),
        "n_inner": ("d_ff", None),
        "n_head": ("h", 12),
        "n_positions": ("max_positions", 1024),
        "resid_pdrop": ("dropout", 0.1),
        "layer_norm_epsilon": ("eps", 1e-5),
        "tie_word_embeddings": ("tied", True),
        "eos_token_id": (None, 50256),
    },
    only={
        "activation_function": GELUS,
        "scale_attn_weights": [True],
        "scale_attn_by_inverse_layer_idx": [False],
        "is_causal": [True],
    },
    harmless="""attn_pdrop embd_pdrop n_ctx is_decoder reorder_and_upcast_attn summary_type
        summary_activation summary_first_dropout summary_proj_to_labels summary_use_proj
        n_special predict_special_tokens""",
)
