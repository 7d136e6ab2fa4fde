"""Refuse writes outside one folder, for the rest of the process. This is against accidents.

Python tells an audit hook of its own file operations. It knows nothing of another program's.
"""

import errno
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
STREAMS = (os.devnull, "/dev/stdout", "/dev/stderr", ":memory:")
# For each event, how many of its first arguments are paths that it changes.
PATHS = {
    **dict.fromkeys(["os.chmod", "os.chown", "os.mkdir", "os.remove", "os.rmdir"], 1),
    **dict.fromkeys(["os.truncate", "os.utime", "shutil.rmtree", "sqlite3.connect"], 1),
    **dict.fromkeys(["os.link", "os.rename"], 2),
}


def confine_writes(folder: Path) -> None:
    folder = folder.resolve()

    def require_inside(path: Any) -> None:
        if not isinstance(path, str | bytes | os.PathLike):  # a file that is open already
            return
        name = os.fsdecode(path)
        if name not in STREAMS and not Path(name).resolve().is_relative_to(folder):
            reason = "`grade` lets an answer write only in its own folder"
            raise PermissionError(errno.EACCES, reason, name)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & WRITING:
            require_inside(arguments[0])
        elif event == "os.symlink":
            require_inside(arguments[1])
        elif event in PATHS and not (event == "os.mkdir" and Path(arguments[0]).is_dir()):
            for path in arguments[: PATHS[event]]:
                require_inside(path)

    def guarded(save: Callable[..., None]) -> Any:
        def guarded_save(*arguments: Any, **options: Any) -> None:
            for path in (*arguments[1:2], options.get("f"), options.get("filename")):
                require_inside(path)
            save(*arguments, **options)

        return guarded_save

    sys.addaudithook(audit)
    # These two open their files in C++ and Rust, where the hook does not see it.
    torch.save = guarded(torch.save)
    safetensors.torch.save_file = guarded(safetensors.torch.save_file)
