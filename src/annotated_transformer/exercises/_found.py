"""An answer that was found in a file. It runs as it did for its writer: beside that file."""

import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

Note = Callable[[str], None]  # takes a remark on the work, such as a line that could not be run


class Home:
    """The current folder and the imports of one file. Two files may each have a helpers.py."""

    def __init__(self, *folders: Path) -> None:
        self.folder = folders[0]
        self.path = [str(folder) for folder in folders]
        self.modules: dict[str, ModuleType] = {}

    @contextmanager
    def entered(self) -> Iterator[None]:
        path, loaded = list(sys.path), set(sys.modules)
        sys.path[:0] = self.path
        sys.modules.update(self.modules)
        with chdir(self.folder):
            try:
                yield
            finally:
                self.folder = Path.cwd()
                self.path = [entry for entry in sys.path if entry not in path] or self.path
                sys.path[:] = path
                for name in sys.modules.keys() - loaded:
                    top = name.partition(".")[0]
                    if top not in loaded and any(is_in(Path(f), top) for f in self.path):
                        self.modules[name] = sys.modules.pop(name)


def is_in(folder: Path, module: str) -> bool:
    return (folder / f"{module}.py").is_file() or (folder / module).is_dir()


@dataclass
class Found:
    """One version of an answer. Nothing is loaded until it is wanted, since loading may hang."""

    key: str  # the exercise's name, with `my_` or without
    file: Path
    written: bool  # as against a stub, or a stand-in of the book's
    home: Home
    load: Callable[[], Any]

    @cached_property
    def function(self) -> Any:
        """None if the lines that should make it fail."""
        with self.home.entered():
            return self.load()

    @property
    def __globals__(self) -> dict[str, Any]:
        """As a function has. The capstone puts the reader's other answers there."""
        return getattr(self.function, "__globals__", {})

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        function = self.function
        with self.home.entered():
            return function(*arguments, **options)
