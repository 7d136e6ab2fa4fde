"""Write a blank answers file. Read answers from files and notebooks, and mark them."""

import inspect
import runpy
import sys
import textwrap
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from annotated_transformer.errors import UserError

from ._notebook import notebook_answers
from .catalogue import EXERCISES, PREFIX
from .checking import Verdict, check
from .exercise import Answer
from .wording import say

_SUFFIXES = (".py", ".ipynb")

HEADER = '''"""Answers to the exercises of "Attention, Annotated".

Mark them with `annotated-transformer grade` and the name of this file. Each chapter has hints and
solutions. An answer that is pasted from a chapter may keep its `my_` name.
"""

import math
from collections import Counter

import torch
'''


def blank_sheet() -> str:
    """A Python file with the task and the stub of every exercise."""
    blocks = [HEADER]
    for exercise in EXERCISES.values():
        task = exercise.task
        if exercise.uses:
            task += f" You may call your {', '.join(exercise.helpers)}."
        comment = textwrap.fill(task, 100, initial_indent="# ", subsequent_indent="# ")
        blocks.append(
            f"# Chapter {exercise.chapter}: {exercise.title}\n{comment}\n{exercise.stub()}"
        )
    return "\n\n".join(blocks)


def load_answers(file: str | Path) -> dict[str, Any]:
    """The names that a Python file defines, or the answers in a saved notebook. Their code runs.

    `file` may also be a folder that holds one person's files of both kinds.
    """
    file = Path(file)
    if file.is_dir():
        return _load_folder(file)
    if not file.is_file():
        raise UserError(f"there is no file {file}: the `exercises` command writes a blank one")
    if file.suffix.lower() not in _SUFFIXES:
        raise UserError(f"{file} is not a .py file or a notebook: copy the answers into one")
    folder = str(file.resolve().parent)
    sys.path.insert(0, folder)  # as `python FILE` does, so that it can import its neighbours
    try:
        if file.suffix.lower() == ".ipynb":
            return notebook_answers(file)
        return runpy.run_path(str(file), run_name="answers")
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f" at line {lines[-1]}" if lines else ""  # a SyntaxError names its own line
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise UserError(f"{file} stopped{where} ({cause}): mend that and try again") from error
    finally:
        sys.path.remove(folder)


def _load_folder(folder: Path) -> dict[str, Any]:
    """The files in the order of their names. A later answer replaces an earlier, unless blank."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and not any(part.startswith((".", "__")) for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise UserError(f"{folder} holds no .py file and no notebook: save the answers there")
    answers: dict[str, Any] = {}
    for file in files:
        for key, answer in load_answers(file).items():
            if key.removeprefix(PREFIX) in EXERCISES and not (key in answers and _is_stub(answer)):
                answers[key] = answer
    return answers


def _is_stub(answer: Any) -> bool:
    return inspect.isfunction(answer) and answer.__code__.co_names == ("NotImplementedError",)


def mark(name: str, answers: Mapping[str, Any]) -> tuple[Verdict, Answer | None]:
    """Check `my_NAME`, or `NAME` if that is blank or absent. Returns the answer that was judged."""
    absent = say("There is no function named {name} or {prefix}{name}.", name=name, prefix=PREFIX)
    verdict = Verdict(name, "blank", absent)
    for key in (PREFIX + name, name):
        if key in answers:
            verdict = check(name, answers[key])
            if verdict.status != "blank":
                return verdict, answers[key]
    return verdict, None
