"""Records of real runs: what was run, on what, and what came of it."""

import json
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import torch

from annotated_transformer import __version__
from annotated_transformer.files import write_atomically

RECORDS = Path(__file__).parent.parent / "assets" / "records"


def load_record(name: str) -> dict[str, Any] | None:
    """A record that ships with the package, or None if nobody has made it yet."""
    path = RECORDS / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else None


def save_record(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps(record, indent=1, ensure_ascii=False) + "\n"
    # A file's name may hold bytes that are not UTF-8. Their escapes are JSON's too, and read back.
    write_atomically(path, text.encode("utf-8", "backslashreplace"))


def hardware(device: torch.device | None = None) -> str:
    """The card's name, or the processor's and how many threads torch uses on it."""
    if device is not None and device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device is not None and device.type == "mps":
        return "Apple GPU (MPS)"
    name = platform.processor() or platform.machine()
    if Path("/proc/cpuinfo").exists():  # on Linux, `platform` gives only the architecture
        info = Path("/proc/cpuinfo").read_text(encoding="utf-8")
        name = next(iter(re.findall(r"model name\s*: (.*)", info)), name)
    threads = torch.get_num_threads()
    return f"{name} CPU, {threads} thread{'s' * (threads > 1)}"


def made_by(trainer: Any) -> dict[str, Any]:
    """What every record says of the trainer that made its run."""
    return {
        "parameters": sum(p.numel() for p in trainer.model.parameters()),
        "hardware": hardware(trainer.device),
        "precision": str(trainer.dtype).removeprefix("torch."),
        "commit": commit(),
    }


def commit() -> str:
    """The checkout's commit, or the version if the package was installed away from one."""
    root = Path(__file__).parents[3]
    if (root / ".git").exists() and shutil.which("git"):
        command = ["git", "rev-parse", "--short", "HEAD"]
        if found := subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8").stdout:
            return found.strip()
    return f"version {__version__}"
