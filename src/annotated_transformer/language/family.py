"""What the loader knows of one kind of checkpoint: its tensors' names, and its settings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from annotated_transformer.errors import ModelFolderError

Settings = dict[str, Any]
Weights = dict[str, Tensor]

GELUS = ["gelu", "gelu_new", "gelu_pytorch_tanh"]  # the last two are one approximation, by tanh
# These change no logit: notes on the file, settings for training or other heads, hints on sampling.
_HARMLESS = """
    architectures model_type transformers_version transformers.js_config dtype torch_dtype use_cache
    return_dict output_attentions output_hidden_states output_past torchscript use_bfloat16
    chunk_size_feed_forward gradient_checkpointing initializer_range unsloth_version unsloth_fixed
    finetuning_task problem_type task_specific_params id2label label2id num_labels tokenizer_class
    bos_token_id eos_token_id pad_token_id sep_token_id do_sample temperature top_k top_p
    max_length min_length num_beams length_penalty repetition_penalty num_return_sequences
"""
_ONLY: Settings = {
    "is_encoder_decoder": [False],
    "add_cross_attention": [False],
    "pruned_heads": [{}],
}


@dataclass(frozen=True)
class Family:
    """A setting is in `settings`, `only` or `harmless`, or else it is refused."""

    head: str  # their name for the model with the head that ours has
    stacks: str  # as in Architecture, or "images"
    empty: Callable[[Settings], Any]  # our model, of the shape that their settings give
    arrange: Callable[[Weights, Any], None]  # whatever else their tensors need, once renamed
    names: dict[str, str]  # theirs and ours, replaced in this order
    unused: str  # a pattern for their tensors that we do without
    # What we implement: its name in Architecture, if any, and its value if a file leaves it out.
    settings: dict[str, tuple[str | None, Any]]
    only: dict[str, list[Any]] = field(default_factory=dict)  # the values that our layers have
    harmless: str = ""

    def understand(self, theirs: Settings) -> Settings:
        """Their config.json with nothing left out, if our layers can do all that it asks."""
        theirs = dict(theirs)
        older, newer = theirs.pop("rope_scaling", None), theirs.pop("rope_parameters", None)
        theirs |= older or newer or {}  # rotary positions keep their settings one level down
        if unknown := [f"{k} = {v!r:.60}" for k, v in theirs.items() if not self._has(k, v)]:
            raise ModelFolderError(
                f"this model has {', '.join(unknown)}, which the book's layers lack: choose another"
            )
        return {name: default for name, (_, default) in self.settings.items()} | theirs

    def shape(self, theirs: Settings) -> Settings:
        """The settings that need only our name."""
        theirs = self.understand(theirs)
        return {ours: theirs[name] for name, (ours, _) in self.settings.items() if ours}

    def _has(self, name: str, value: Any) -> bool:
        if allowed := (_ONLY | self.only).get(name):
            return value in allowed
        if name.startswith("_") or name in f"{_HARMLESS} {self.harmless}".split():
            return True
        return name in self.settings and isinstance(value, int | float | None)

    def rename(self, name: str) -> str:
        for old, new in self.names.items():
            name = name.replace(old, new)
        return name
