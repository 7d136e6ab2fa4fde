"""The one loader: a shipped model's name, a folder, or a checkpoint on the hub."""

import re
from pathlib import Path

from annotated_transformer.errors import ModelFolderError
from annotated_transformer.inference.folder import CONFIG, Stored, find_model, read_folder
from annotated_transformer.language.architecture import Build, config_of


def open_model(
    name: str | Path | None, build: Build | None = None, translator: bool | None = None
) -> Stored:
    """The model, on the CPU, in float32 and with dropout off, and all that was saved with it.

    `translator` says which kind the caller needs. The other kind is refused.
    """
    path = find_model(name)
    if _is_ours(name, path, translator):
        stored = read_folder(path, build)
    else:  # imported late: a translator does without Hugging Face's client
        from annotated_transformer.inference.checkpoints import read_checkpoint

        stored = read_checkpoint(name or path)
    translates = config_of(stored.model).stacks == "both"
    if translator and not translates:
        raise ModelFolderError(f"{name} is a language model, not a translator: use `generate`.")
    if translator is False and translates:
        raise ModelFolderError(f"{name} is a translator, not a language model: use `translate`.")
    return stored


def _is_ours(name: str | Path | None, path: Path, translator: bool | None) -> bool:
    if (path / CONFIG).is_file():
        return b'"model_type"' not in (path / CONFIG).read_bytes()
    on_the_hub = isinstance(name, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)
    return translator is not False and (path.parent.is_dir() or not on_the_hub)
