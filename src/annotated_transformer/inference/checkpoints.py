"""A published checkpoint, from Hugging Face's hub or from a folder, in our layers."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from safetensors.torch import load_file
from tokenizers import Tokenizer

from annotated_transformer.errors import ModelFolderError, UserError
from annotated_transformer.inference.folder import Stored
from annotated_transformer.language.bert import MaskedLanguageModel, build_bert
from annotated_transformer.language.decoder_only import LanguageModel
from annotated_transformer.language.gpt2 import build_gpt2
from annotated_transformer.language.llama import build_llama

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
_BUILDS: dict[str, Callable[..., LanguageModel | MaskedLanguageModel]] = {
    "gpt2": build_gpt2,
    "llama": build_llama,
    "mistral": build_llama,
    "bert": build_bert,
}
_FILES = "config.json, tokenizer.json and a single model.safetensors"


def read_checkpoint(name: str | Path) -> Stored:
    """A GPT-2, Llama, Mistral or BERT: on the CPU, in float32, with dropout off.

    `name` is a folder, or a name on the hub. Then the files go into Hugging Face's cache, once.
    """
    with _reading(name, "config.json") as path:
        theirs: dict[str, Any] = json.loads(path.read_bytes())
        kind = theirs.get("model_type")
        if kind not in _BUILDS:  # known before any weights are downloaded
            raise ModelFolderError(
                f"{name} is {f'a {kind} model' if kind else 'not a language model'}, and the "
                f"book's layers can hold {', '.join(_BUILDS)}: try {GPT2} or {SMOLLM2}"
            )
    with _reading(name, "tokenizer.json") as path:
        tokenizer = Tokenizer.from_buffer(path.read_bytes())
    tokenizer.no_truncation()  # a file may ask for either, and a long text must not be cut quietly
    tokenizer.no_padding()
    with _reading(name, "model.safetensors") as path:
        model = _BUILDS[kind](theirs, load_file(path))
    if tokenizer.get_vocab_size() > model.config.vocab_size:
        raise ModelFolderError(f"tokenizer.json of {name} is another model's: get the files again")
    end = theirs.get("eos_token_id")
    stop = [end] if isinstance(end, int) else end or []
    return Stored(model.eval(), tokenizer, stop=tuple(stop), name=Path(name).name)


@contextmanager
def _reading(name: str | Path, file: str) -> Iterator[Path]:
    """The path of one of a model's files. A failure inside the block is blamed on that file."""
    path = _find(name, file)
    try:
        yield path
    except UserError:
        raise
    except Exception as error:  # three libraries read these files, and share no narrower class
        raise ModelFolderError(
            f"{file} of {name} is damaged, or does not fit the other files: get them again"
        ) from error


def _find(name: str | Path, file: str) -> Path:
    folder = Path(name).expanduser()
    missing = f"{name} has no {file}: choose a model with {_FILES}, such as {GPT2}"
    if folder.is_dir():
        if not (folder / file).is_file():
            raise ModelFolderError(missing)
        return folder / file
    if isinstance(name, Path) or folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
        raise ModelFolderError(f"there is no folder {name}: name one with {_FILES}, or try {GPT2}")
    try:
        return Path(hf_hub_download(name, file))
    except Exception as error:  # the client's errors share no narrower class
        if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
            raise UserError(missing) from error
        raise UserError(
            f"{name} is not a folder here, and its {file} could not be downloaded from "
            "huggingface.co: check the name, the connection, and whether the model needs a login"
        ) from error
