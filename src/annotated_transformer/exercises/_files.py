"""Find one person's answers: in a Python file, in a saved notebook, or in a folder of both."""

import ast
import importlib
import inspect
import os
import re
import runpy
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from annotated_transformer.errors import UserError

from ._borrowed import is_the_books
from ._found import Found, Home, Note
from ._notebook import notebook_answers
from .catalogue import EXERCISES, PREFIX

SUFFIXES = (".py", ".ipynb")
KEYS = {prefix + name for prefix in (PREFIX, "") for name in EXERCISES}
TOGETHER = 2  # seconds. Files that are this close in time were copied or unpacked, not written.


def is_litter(path: Path) -> bool:
    """What tools leave in a folder: hidden files, caches, and environments of installed code."""
    if path.is_dir():
        marks = ("pyvenv.cfg", "conda-meta")
        names = ("venv", "site-packages", "node_modules", "__pycache__", "__MACOSX")
        if path.name in names or any(os.path.lexists(path / mark) for mark in marks):
            return True
    return path.name.startswith(".") or path.name.lower() in ("desktop.ini", "thumbs.db")


def files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_litter(Path(parent, name)))
        yield from (path for name in sorted(names) if (path := Path(parent, name)).is_file())


def is_work(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and not is_litter(file)


def require_work(work: Path) -> None:
    if not work.exists():
        raise UserError(f"there is no file {work}: the `exercises` command writes a blank one")
    if not work.is_dir() and work.suffix.lower() not in SUFFIXES:
        raise UserError(f"{work} is not a .py file or a notebook: copy the answers into one")


def read_file(file: Path, note: Note, alone: bool) -> list[Found]:
    """`alone` is False for a file of a folder, which may be something other than answers."""
    if file.suffix.lower() == ".ipynb":
        return list(notebook_answers(file, note))
    try:
        return list(_script_answers(file, alone))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f" at line {lines[-1]}" if lines else ""  # a SyntaxError names its own line
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise UserError(f"{file} stopped{where} ({cause}): mend that and try again") from error


def find_answers(
    work: Path, note: Note, read: Callable[[Path, Note, bool], list[Found]] = read_file
) -> list[Found]:
    """Every version of every answer, the newest first. A file that fails costs only its own."""
    require_work(work)
    work = work.absolute()
    files = _newest_first(list(filter(is_work, files_in(work)))) if work.is_dir() else [work]
    if not files:
        raise UserError(f"{work} holds no .py file and no notebook: save the answers there")
    found: list[Found] = []
    problems = []
    for file in files:
        try:
            found += read(file, note, len(files) == 1)
        except UserError as error:
            problems.append(error)
    if problems and not found:
        raise problems[0]
    for problem in problems:
        note(str(problem))
    return found


def _newest_first(files: list[Path]) -> list[Path]:
    """By the time of saving, or else by name: `a` before `a (1)`, and `v9` before `v10`."""

    def by_name(file: Path) -> list[Any]:
        parts = re.split(r"(\d+)", str(file.with_suffix("")).casefold())
        return [int(part) if part.isdecimal() else part for part in parts]

    sittings: dict[Path, float] = {}
    start = last = -float("inf")
    for time, file in sorted((file.stat().st_mtime, file) for file in files):
        start, last = (time if time - last > TOGETHER else start), time
        sittings[file] = start
    return sorted(files, key=lambda file: (sittings[file], by_name(file)), reverse=True)


def _script_answers(file: Path, alone: bool) -> Iterator[Found]:
    tree = ast.parse(file.read_bytes(), file.name)
    keys = KEYS if alone else KEYS & set(_defined(tree))
    if not keys:  # such as a script that trains for an hour
        return
    # The folder from which the package that holds this file, if any, can be imported.
    root = next(p for p in file.parents if not (p / "__init__.py").is_file() or p == p.parent)
    is_module = any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(tree))
    if is_module and root == file.parent:  # a package needs no __init__.py
        root = root.parent
    home = Home(file.parent, root)
    with home.entered():
        if is_module:
            parts = file.relative_to(root).with_suffix("").parts
            namespace = vars(importlib.import_module(".".join(parts).removesuffix(".__init__")))
        else:
            namespace = runpy.run_path(str(file), run_name="<answers>")
    for key in sorted(keys & namespace.keys()):
        written = not (_is_stub(namespace[key]) or is_the_books(namespace[key]))
        yield Found(key, file, written, home, partial(namespace.get, key))


def _defined(node: ast.AST) -> Iterator[str]:
    """The global names that a file makes, as against those that it imports unchanged."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            yield name
        case ast.alias(_, str(name)):
            yield name
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _defined(child)


def _is_stub(answer: Any) -> bool:
    return inspect.isfunction(answer) and answer.__code__.co_names == ("NotImplementedError",)
