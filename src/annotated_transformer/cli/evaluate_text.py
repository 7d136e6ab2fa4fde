"""`evaluate`, of a language model."""

import json

from annotated_transformer.errors import UserError
from annotated_transformer.inference.folder import find_model
from annotated_transformer.inference.opening import open_model, require_kind
from annotated_transformer.inference.scores import text_scores
from annotated_transformer.language.architecture import config_of
from annotated_transformer.machine.device import pick_device
from annotated_transformer.text.documents import load_text
from annotated_transformer.training.run_folder import RunFolder, data_checksum

TABLE = """\
{model} on {text}: {characters:,} characters ({split}), in windows of {context:,} tokens
nats a character  {nats_per_character:7.3f}
perplexity        {perplexity:7.2f}  for each of this model's tokens"""


def evaluate_text(
    model: str | None,
    name: str | None,
    split: str,
    encoding: str | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Of the model's own text and of shakespeare, the last tenth is scored. Of any other, all."""
    if model is None:
        raise UserError("--text scores a language model: name one with --model")
    if split not in ("val", "all"):
        raise UserError(f"a text has no {split} split; leave out --split, or give --split all")
    where, run = pick_device(device), RunFolder.read(find_model(model))
    remembered = {} if name else run.options
    text = load_text(name or remembered["text"], encoding or remembered.get("encoding", "utf-8"))
    is_own = data_checksum(text) == run.settings.get("data checksum")
    if not (name or is_own):
        raise UserError(f"{text.name} has changed since the run. Name a text to score with --text.")
    split = split if is_own or text.name == "shakespeare" else "all"
    stored = open_model(model, translator=False)
    require_kind(model, config_of(stored.model).stacks, ["decoder"])
    scored = text.val if split == "val" else text.train + text.val
    result = {"model": stored.name, "text": text.name, "split": split}
    result |= text_scores(stored.model.to(where), stored.tokenizer, scored)
    print(json.dumps(result, indent=2) if as_json else TABLE.format(**result))
