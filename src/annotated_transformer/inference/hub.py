"""Where a checkpoint's files lie: in a folder, or in the cache of Hugging Face's client."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import RepositoryNotFoundError

from annotated_transformer.errors import ModelFolderError, UserError
from annotated_transformer.notices import Bar


class _NoBar(Bar):
    """`snapshot_download` would draw bars even for files that it has already."""

    def __init__(self, *args: Any, **kwargs: Any):
        kwargs["disable"] = True
        super().__init__(*args, **kwargs)


def folder_with(name: str | Path, files: list[str]) -> Path:
    """The folder `name`, or one into which those of `files` that the hub has were downloaded."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    way_out = "name a model's folder, `everyday`, or one on the hub such as openai-community/gpt2"
    if isinstance(name, Path) or folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
        raise ModelFolderError(f"there is no folder {name}: {way_out}")
    large = [file for file in files if file.endswith(".safetensors")]
    cached = all(try_to_load_from_cache(name, file) for file in large)
    download = partial(
        snapshot_download, allow_patterns=files, tqdm_class=_NoBar if cached else None
    )
    try:
        try:  # in Colab, merely looking for a token opens a prompt
            return Path(download(name, token=False))
        except RepositoryNotFoundError:  # so the hub calls a gated or private one too
            return Path(download(name))
    except Exception as error:  # the client's errors share no narrower class
        raise UserError(
            f"there is no folder {name}, and its {files[0]} could not be downloaded from "
            "huggingface.co: check the name, the connection, and whether the model needs a login"
        ) from error
