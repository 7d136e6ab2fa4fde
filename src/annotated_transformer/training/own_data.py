"""The data that a model was trained on: to find it again, and to keep it out of a score."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from annotated_transformer.inference.folder import NAMED, find_model
from annotated_transformer.text.corpus import Corpus, Pair
from annotated_transformer.text.earlier import corpus_with_checksum
from annotated_transformer.text.loading import BUILT_IN, is_here, load_corpus
from annotated_transformer.training.prepare import training_pairs
from annotated_transformer.training.presets import SMALL, Recipe
from annotated_transformer.training.run_folder import RECORD, read_settings

READING = ("data", "columns", "header", "encoding")  # the options that say how to read a corpus


def reading_of(folder: Path) -> dict[str, Any]:
    """How the model's corpus was read, as arguments of `load_corpus`. Empty if it does not say."""
    for name, path in NAMED.items():
        if folder == path:
            return {"data": [name]}
    options = (read_settings(folder) or {}).get("options", {})
    if "data" not in options:  # it was trained from Python
        with suppress(OSError, ValueError, KeyError):
            name = json.loads((folder / RECORD).read_bytes())["data"]
            return {"data": [name]} if name in BUILT_IN else {}
    return {name: options[name] for name in READING if name in options}


def corpus_of(folder: Path, reading: dict[str, Any]) -> Corpus | None:
    """What `reading` gives, if the run was trained on just that. This never downloads."""
    if not reading or not is_here(reading["data"]):
        return None
    if (saved := read_settings(folder)) is None:  # a shipped model
        return load_corpus(**reading) if reading == reading_of(folder) else None
    return corpus_with_checksum(reading, saved["settings"]["data checksum"])


def trained_on(folder: Path, corpus: Corpus | None) -> list[Pair]:
    """The pairs that the model learned from, given its corpus; empty if any are missing."""
    saved = read_settings(folder)
    recipe = Recipe.from_dict(saved["settings"]["recipe"]) if saved else SMALL
    pairs = training_pairs(corpus, recipe) if corpus else []
    if pairs and saved and saved["settings"]["starting weights"]:
        parent = find_model(saved["options"].get("start_from", folder))
        earlier = (
            [] if parent == folder else trained_on(parent, corpus_of(parent, reading_of(parent)))
        )
        return pairs + earlier if earlier else []
    return pairs
