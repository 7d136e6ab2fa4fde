"""What a run keeps on disk beside its model, and the rules that protect it."""

import hashlib
import io
import json
import pickle
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from annotated_transformer.errors import ModelFolderError, UserError
from annotated_transformer.files import write_atomically
from annotated_transformer.inference import folder as model
from annotated_transformer.training import processes
from annotated_transformer.training.presets import Recipe
from annotated_transformer.training.records import save_record

SETTINGS, CHECKPOINT, METRICS, RECORD = "run.json", "checkpoint.pt", "metrics.jsonl", "record.json"
SAVED_WORK = model.CONFIG, model.WEIGHTS, model.TOKENIZER, model.TEXT_TOKENIZER, CHECKPOINT, RECORD
LOCK = ".lock"


@dataclass
class RunFolder:
    """A folder and its `run.json`, which is read once. Both parts are empty if it has none."""

    path: Path
    settings: dict[str, Any] = field(default_factory=dict)  # what a resume must match
    options: dict[str, Any] = field(default_factory=dict)  # how the data and the start were named
    version: int = model.FORMAT_VERSION  # of the release that first read its data

    @classmethod
    def read(cls, path: str | Path) -> "RunFolder":
        file = Path(path, SETTINGS)
        if not file.is_file():
            return cls(Path(path))
        try:
            saved = json.loads(file.read_bytes())
            if (version := saved["format_version"]) > model.FORMAT_VERSION:
                raise ModelFolderError(f"{path} is from a newer release. Upgrade the package.")
            _flat(saved["settings"])
            return cls(Path(path), saved["settings"], dict(saved["options"]), version)
        except (ValueError, KeyError, TypeError) as error:
            raise ModelFolderError(
                f"{file} is damaged, or is not a run's. Restore it, or choose another --out."
            ) from error

    @property
    def recipe(self) -> Recipe:
        return Recipe.from_dict(self.settings["recipe"])

    def remember(self, settings: dict[str, Any], options: dict[str, Any]) -> None:
        """Write `run.json`. A resume may bring new options, such as where the data has moved to."""
        if (settings, options) != (self.settings, self.options):
            self.settings, self.options = settings, options
            saved = {"format_version": self.version, "settings": settings, "options": options}
            save_record(self.path / SETTINGS, saved)

    def checkpoint(self) -> dict[str, Any] | None:
        """The state to go on from, or None if the run has saved nothing."""
        if not self.settings or not _saved_work(self.path):
            return None
        if not (self.path / CHECKPOINT).exists():  # it is written first, so it has been removed
            raise ModelFolderError(f"{self.path} has lost its {CHECKPOINT}, so it cannot go on.")
        state = load_checkpoint(self.path)
        ours = isinstance(state, dict) and "settings" in state
        if not ours or _flat(state["settings"]) != _flat(self.settings):
            raise ModelFolderError(f"{self.path / CHECKPOINT} is another run's. Restore its own.")
        return state

    def check_same(self, settings: dict[str, Any]) -> None:
        old, new = _flat(self.settings), _flat(settings)
        if changes := [f"{k} was {old[k]}, not {new[k]}" for k in old if old[k] != new[k]]:
            raise UserError(
                f"the run in {self.path} had other settings: {'; '.join(changes)}. Resume it as it "
                f"was, or train its model further with --start-from {self.path} and another --out."
            )


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    """Every setting by its name. One that is newer than a run had its default in that run."""
    rest = {name: value for name, value in settings.items() if name != "recipe"}
    return {"build": None} | rest | Recipe.from_dict(settings["recipe"]).settings()


def _saved_work(path: Path) -> list[str]:
    return [name for name in SAVED_WORK if (path / name).exists()]


@contextmanager
def opened(out: str | Path, resume: bool) -> Iterator[RunFolder]:
    """The folder of a run, locked. One in which something would be overwritten is refused."""
    with locked(Path(out)) if processes.rank() == 0 else nullcontext():
        folder = RunFolder.read(out)
        found = _saved_work(folder.path)
        if not folder.settings and (found or (folder.path / METRICS).exists()):
            name = (found or [METRICS])[0]
            raise UserError(f"{out} holds a {name} but no run to resume. Choose another --out.")
        if found and not resume:
            raise UserError(f"{out} already holds a run. Add --resume, or choose another --out.")
        # A run that stopped before its first save has nothing to lose.
        yield folder if resume else RunFolder(folder.path)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system lets go of the lock when a process dies."""
    lock, new = FileLock(folder / LOCK, timeout=0), not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UserError(
            f"another run is training in {folder} now. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise UserError(
            f"cannot write {folder}: {error.strerror}. Choose another --out."
        ) from error
    try:
        yield
    finally:
        lock.release()
        if new and not (folder / SETTINGS).exists():  # a run that was refused leaves nothing
            with suppress(OSError):
                (folder / LOCK).unlink(missing_ok=True)
                folder.rmdir()


def data_checksum(data: Any) -> str:
    """Of a corpus or a text."""
    return hashlib.sha256(json.dumps([data.train, data.val]).encode("ascii")).hexdigest()[:12]


def save_checkpoint(folder: Path, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    write_atomically(folder / CHECKPOINT, buffer.getbuffer())


def load_checkpoint(folder: Path) -> dict[str, Any]:
    """Tensors and plain values only: `weights_only` refuses anything that would run code."""
    path = folder / CHECKPOINT
    try:
        with zipfile.ZipFile(path) as archive:  # torch writes checksums, but does not read them
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        return torch.load(path, map_location="cpu", weights_only=True)
    except (zipfile.BadZipFile, zlib.error, pickle.UnpicklingError, OSError, RuntimeError) as error:
        raise ModelFolderError(
            f"{path} is damaged, so the run cannot go on from it. Restore a copy, or start "
            "a new folder. The model saved beside it has not been touched."
        ) from error


def write_metrics(folder: Path, rows: list[dict[str, Any]]) -> None:
    """The whole log, each time: rows from after the last checkpoint cannot outlive a resume."""
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    write_atomically(folder / METRICS, lines.encode("utf-8"))


def read_metrics(folder: str | Path) -> list[dict[str, Any]]:
    """The rows of a run's `metrics.jsonl`."""
    return [json.loads(line) for line in Path(folder, METRICS).read_bytes().splitlines()]
