"""A model on disk: `config.json`, `model.safetensors` and `tokenizer.model`. None is a pickle."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from annotated_transformer.errors import ModelFolderError
from annotated_transformer.files import write_atomically
from annotated_transformer.machine.device import seeded
from annotated_transformer.model import ModelConfig, Transformer
from annotated_transformer.notices import to_stderr
from annotated_transformer.text.tokenizer import Tokenizer

FORMAT_VERSION = 2  # format 1 lacks the weights' checksum, and what the model reads
SHIPPED = Path(__file__).parent.parent / "assets" / "model"
NAMED = {"multi30k": SHIPPED, "everyday": SHIPPED.with_name("everyday")}
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"
WAY_OUT = "Copy the whole folder again, or name one that `train` wrote."

Build = Callable[[ModelConfig], Transformer]  # a subclass, or a function that swaps parts in


def save_model(
    folder: str | Path,
    model: Transformer,
    tokenizer: Tokenizer,
    beam: int = 4,
    alpha: float = 0.6,
    build: Build | None = None,
    languages: tuple[str, str] | None = None,
    sentences: bool = False,
) -> None:
    """Write the three files, weights in float16. `beam` and `alpha` become the defaults.

    No code is saved. If `build` made the model, the folder will ask for it to be given again.
    `sentences` says that it was trained on one sentence at a time, so lines are to be split.
    """
    shape = asdict(model.config)
    config = {
        "format_version": FORMAT_VERSION,
        "model": shape,
        "search": {"beam": beam, "alpha": alpha},
        "text": {"languages": languages, "sentences": sentences},
        "build": build_name(build),
        "own_parts": _own_parts(model),
    }
    tensors = {name: _for_disk(t) for name, t in model.state_dict().items()}
    # Both checksums go with the weights, so a crash between two files leaves no mismatch.
    seal = f"{companions_checksum(shape, tokenizer.serialized)} {_weights_checksum(tensors)}"
    weights = safetensors.torch.save(tensors, {"seal": seal})
    write_atomically(Path(folder, TOKENIZER), tokenizer.serialized)
    write_atomically(Path(folder, WEIGHTS), weights)
    write_atomically(Path(folder, CONFIG), (json.dumps(config, indent=2) + "\n").encode("utf-8"))


def _for_disk(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_floating_point():
        largest = torch.finfo(torch.float16).max  # a diverged run's weights would become infinite
        tensor = tensor.float().clamp(-largest, largest).half()
    return tensor.to("cpu", copy=True).contiguous()


def _weights_checksum(tensors: dict[str, torch.Tensor]) -> str:
    content = b"".join(tensors[name].numpy().tobytes() for name in sorted(tensors))
    return hashlib.sha256(content).hexdigest()


def build_name(build: Build | None) -> str | None:
    return None if build is None else getattr(build, "__name__", type(build).__name__)


def _own_parts(model: Transformer) -> list[str]:
    """The classes in the model that stand where `Transformer(config)` has another, or nothing."""
    with torch.device("meta"):  # shapes alone: nothing is stored
        usual = {name: type(part) for name, part in Transformer(model.config).named_modules()}
    return sorted(
        {type(p).__name__ for n, p in model.named_modules() if type(p) is not usual.get(n)}
    )


def companions_checksum(shape: dict[str, Any], tokenizer: bytes) -> str:
    """Stored with the weights, because a wrong h or another run's tokenizer would load quietly."""
    return hashlib.sha256(json.dumps(shape, sort_keys=True).encode("utf-8") + tokenizer).hexdigest()


def find_model(name: str | Path | None) -> Path:
    """The folder meant by `name`. A model or a run of your own wins over a shipped one."""
    path = SHIPPED if name is None else Path(name)
    if name in NAMED and not any((path / file).exists() for file in (CONFIG, WEIGHTS, "run.json")):
        return NAMED[str(name)]
    return path


def load_model(
    folder: str | Path | None = None, build: Build | None = None
) -> tuple[Transformer, Tokenizer]:
    """The model (CPU, float32, dropout off) and its tokenizer. None means "multi30k"."""
    path = find_model(folder)
    config = read_config(path)
    shape = config["model"]
    if config["build"] and build is None:
        raise ModelFolderError(
            f"the model in {path} was made by your own code, which is not saved with it. "
            f"Load it from Python, with build={config['build']}."
        )
    try:
        content = (path / WEIGHTS).read_bytes()  # safetensors opens no path that is not UTF-8
        weights = safetensors.torch.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        expected, _, checksum = header.get("__metadata__", {}).get("seal", "").partition(" ")
        checksum = checksum or config["checksum"]
        if checksum and checksum != _weights_checksum(weights):
            raise ValueError("the weights do not match their checksum")
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise ModelFolderError(f"{path / WEIGHTS} is damaged or cut short. {WAY_OUT}") from error
    serialized = (path / TOKENIZER).read_bytes()
    if expected != companions_checksum(shape, serialized):
        raise ModelFolderError(
            f"{CONFIG} or {TOKENIZER} in {path} is damaged, edited or from another model: "
            f"it does not match the weights. {WAY_OUT}"
        )
    try:
        with seeded(0):  # loading should not use up the caller's random numbers
            model = (build or Transformer)(ModelConfig(**shape))
        if lost := set(config["own_parts"]) - {type(part).__name__ for part in model.modules()}:
            to_stderr(
                f"{path} was saved with {', '.join(sorted(lost))}; `build` can put that back."
            )
        model.load_state_dict(weights)
    except (TypeError, ValueError, RuntimeError) as error:
        if build is not None:
            raise ModelFolderError(f"{build_name(build)} does not fit {path}: {error}") from error
        raise ModelFolderError(f"{path / WEIGHTS} does not fit {CONFIG}. {WAY_OUT}") from error
    return model.eval(), Tokenizer(serialized)


def load_search_settings(folder: str | Path | None = None) -> dict[str, Any]:
    """The `beam` and `alpha` that the model was saved with."""
    return read_config(find_model(folder))["search"]


def read_config(path: Path) -> dict[str, Any]:
    """`config.json`, once it is clear that this release can read the folder."""
    if not path.is_dir():
        raise ModelFolderError(
            f"there is no folder {path}. Name one that `train` wrote, or {' or '.join(NAMED)}."
        )
    require(path, CONFIG)
    try:
        config = json.loads((path / CONFIG).read_bytes())
        if config["format_version"] > FORMAT_VERSION:
            raise ModelFolderError(
                f"{path} has format version {config['format_version']}, and this release reads "
                f"up to {FORMAT_VERSION}. Upgrade the package."
            )
        search = {"beam": int(config["search"]["beam"]), "alpha": float(config["search"]["alpha"])}
        shape, own_parts = dict(config["model"]), list(map(str, config.get("own_parts", [])))
        text = {"languages": None, "sentences": False, **config.get("text", {})}
        source, target = text["languages"] or (None, None)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelFolderError(f"{path / CONFIG} is damaged or not ours. {WAY_OUT}") from error
    require(path, WEIGHTS)
    require(path, TOKENIZER)
    return {
        "model": shape,
        "search": search,
        "languages": (str(source), str(target)) if source else None,
        "sentences": bool(text["sentences"]),
        "build": config.get("build"),
        "own_parts": own_parts,
        # Runs name the Multi30k model by its file's bytes, so its checksum was added here.
        "checksum": config.get("checksum"),
    }


def require(path: Path, name: str) -> None:
    if not (path / name).is_file():
        raise ModelFolderError(f"{path} holds no {name}. {WAY_OUT}")
